package vm

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/digitalocean/go-libvirt"

	"github.com/upikit/upikit/report"
)

// Console joins two streams to the serial console of the owner's domain, until in ends, the
// domain stops or ctx ends. A console has one user, whom force throws off. A read of in may outlast the call.
func (h *Hypervisor) Console(ctx context.Context, name string, owner Owner, force bool, in io.Reader, out io.Writer) error {
	what := fmt.Sprintf("open the console of %q", name)
	// It is not tried again as other calls are: two attempts would both be reading in.
	s, err := h.acquire(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	defer s.disconnect()
	flags := libvirt.DomainConsoleSafe
	if force {
		flags |= libvirt.DomainConsoleForce
	}
	_, err = runWithTimeout(ctx, s, noTimeout, func(s *session) (none struct{}, _ error) {
		d, err := s.requireOwnedDomain(name, owner)
		if err != nil {
			return none, err
		}
		if d.state == libvirt.DomainShutoff {
			return none, report.Errorf(report.KindHost, "it is off")
		}
		err = s.DomainOpenConsoleBidirectional(d.handle, nil, in, out, uint32(flags))
		if hasCode(err, libvirt.ErrOperationFailed) && strings.Contains(err.Error(), "console session") {
			return none, report.Errorf(report.KindBusy, "someone else has it open")
		}
		return none, err
	})
	if err != nil {
		return explain(what, err)
	}
	return nil
}
