package vm

import (
	"context"
	"fmt"

	"github.com/digitalocean/go-libvirt"
)

// Shutdown presses the power button of the owner's domain, and does not wait. A guest that is
// still booting may miss it. It is fine if the domain is off, or there is none.
func (h *Hypervisor) Shutdown(ctx context.Context, name string, owner Owner) error {
	return h.do(ctx, fmt.Sprintf("shut down domain %q", name), func(s *session) error {
		d, err := s.ownDomain(name, owner)
		if d == nil {
			return err
		}
		if d.state == libvirt.DomainPaused {
			err = s.DomainResume(d.handle)
		}
		if err == nil {
			err = s.DomainShutdownFlags(d.handle, libvirt.DomainShutdownAcpiPowerBtn)
		}
		return ignore(err, libvirt.ErrOperationInvalid, libvirt.ErrNoDomain)
	})
}

// PowerOff cuts the power of the owner's domain. It is fine if it is off, or there is none.
func (h *Hypervisor) PowerOff(ctx context.Context, name string, owner Owner) error {
	return h.do(ctx, fmt.Sprintf("power off domain %q", name), func(s *session) error {
		d, err := s.ownDomain(name, owner)
		if d == nil {
			return err
		}
		return ignore(s.DomainDestroy(d.handle), libvirt.ErrOperationInvalid, libvirt.ErrNoDomain)
	})
}
