package vm

import (
	"context"
	"fmt"

	"github.com/upikit/upikit/report"
)

// DomainXML returns the current XML of the owner's domain.
func (h *Hypervisor) DomainXML(ctx context.Context, name string, owner Owner) (string, error) {
	return call(ctx, h, fmt.Sprintf("read domain %q", name), func(s *session) (string, error) {
		d, err := s.requireOwnedDomain(name, owner)
		if err != nil {
			return "", err
		}
		return s.DomainGetXMLDesc(d.handle, 0)
	})
}

// NetworkXML returns the current XML of the owner's network.
func (h *Hypervisor) NetworkXML(ctx context.Context, name string, owner Owner) (string, error) {
	return call(ctx, h, fmt.Sprintf("read network %q", name), func(s *session) (string, error) {
		n, err := s.findOwnedNetwork(name, owner)
		if err != nil {
			return "", err
		}
		if n == nil {
			return "", report.Errorf(report.KindHost, "network not found in libvirt")
		}
		return s.NetworkGetXMLDesc(n.handle, 0)
	})
}
