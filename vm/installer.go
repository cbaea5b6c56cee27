package vm

import (
	"context"
	"fmt"
)

// RunOnce starts the owner's domain, which must be defined and off, as d says instead.
// Its definition stays as it is, and applies again once this run has ended.
func (h *Hypervisor) RunOnce(ctx context.Context, d Domain) error {
	return h.do(ctx, fmt.Sprintf("start domain %q", d.Name), func(s *session) error {
		want, err := d.definition()
		if err != nil {
			return err
		}
		current, err := s.ownDomain(d.Name, d.Owner)
		if err != nil {
			return err
		}
		if current == nil {
			return invalid("it is not defined")
		}
		want.UUID = current.def.UUID
		document, err := want.Marshal()
		if err != nil {
			return err
		}
		_, err = s.DomainCreateXML(document, 0)
		return err
	})
}

// FindDomain describes the owner's domain, and gives nil if there is none.
func (h *Hypervisor) FindDomain(ctx context.Context, name string, owner Owner) (*DomainInfo, error) {
	return call(ctx, h, fmt.Sprintf("look at domain %q", name), func(s *session) (*DomainInfo, error) {
		d, err := s.ownDomain(name, owner)
		if d == nil {
			return nil, err
		}
		return new(d.info()), nil
	})
}
