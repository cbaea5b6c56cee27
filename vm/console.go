package vm

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/digitalocean/go-libvirt"

	"github.com/upikit/upikit/report"
)

// Console connects in and out to the serial console of the owner's domain, until in ends, the domain stops or ctx ends.
// A console allows one session at a time; force disconnects the existing one. A read from in may still be pending after
// Console returns.
func (h *Hypervisor) Console(ctx context.Context, name string, owner Owner, force bool, in io.Reader, out io.Writer) error {
	what := fmt.Sprintf("open the console of %q", name)
	// Unlike other calls, this one is not retried, because both attempts would read from in.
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
			return none, report.Errorf(report.KindHost, "the VM is not running")
		}
		err = s.DomainOpenConsoleBidirectional(d.handle, nil, in, out, uint32(flags))
		if hasCode(err, libvirt.ErrOperationFailed) && strings.Contains(err.Error(), "console session") {
			return none, report.Errorf(report.KindBusy, "the console is in use by another session")
		}
		return none, err
	})
	if err != nil {
		return explain(what, err)
	}
	return nil
}
