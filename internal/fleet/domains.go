package fleet

import (
	"context"

	"github.com/upikit/upikit/vm"
)

func (f *Fleet) do(name string, call func(*vm.Hypervisor) error) error {
	return f.doAt(f.hostOf(name), call)
}

func (f *Fleet) doAt(uri string, call func(*vm.Hypervisor) error) error {
	hypervisor, err := f.Connect(uri)
	if err == nil {
		err = call(hypervisor)
	}
	return Blame(f.Record().Plan, uri, err)
}

// DeleteDomain deletes a domain where it was seen, which is not where the plan has it once its node has moved.
func (f *Fleet) DeleteDomain(ctx context.Context, name string, owner vm.Owner) error {
	uri, seen := f.seen.LoadAndDelete(name)
	if !seen {
		uri = f.hostOf(name)
	}
	return f.doAt(uri.(string), func(h *vm.Hypervisor) error { return h.DeleteDomain(ctx, name, owner) })
}

// DefineDomain is [vm.Hypervisor.DefineDomain] on the right host.
func (f *Fleet) DefineDomain(ctx context.Context, d vm.Domain) error {
	return f.do(d.Name, func(h *vm.Hypervisor) error { return h.DefineDomain(ctx, d) })
}

// RunOnce is [vm.Hypervisor.RunOnce] on the right host.
func (f *Fleet) RunOnce(ctx context.Context, d vm.Domain) error {
	return f.do(d.Name, func(h *vm.Hypervisor) error { return h.RunOnce(ctx, d) })
}

// StartDomain is [vm.Hypervisor.StartDomain] on the right host.
func (f *Fleet) StartDomain(ctx context.Context, name string) error {
	record := f.Record()
	owner := vm.Owner{Cluster: record.Plan.Cluster, ID: record.ID}
	return f.do(name, func(h *vm.Hypervisor) error { return h.StartDomain(ctx, name, owner) })
}

// Shutdown is [vm.Hypervisor.Shutdown] on the right host.
func (f *Fleet) Shutdown(ctx context.Context, name string, owner vm.Owner) error {
	return f.do(name, func(h *vm.Hypervisor) error { return h.Shutdown(ctx, name, owner) })
}

// PowerOff is [vm.Hypervisor.PowerOff] on the right host.
func (f *Fleet) PowerOff(ctx context.Context, name string, owner vm.Owner) error {
	return f.do(name, func(h *vm.Hypervisor) error { return h.PowerOff(ctx, name, owner) })
}

// FindDomain is [vm.Hypervisor.FindDomain] on the right host.
func (f *Fleet) FindDomain(ctx context.Context, name string, owner vm.Owner) (result *vm.DomainInfo, err error) {
	err = f.do(name, func(h *vm.Hypervisor) (err error) {
		result, err = h.FindDomain(ctx, name, owner)
		return err
	})
	return result, err
}
