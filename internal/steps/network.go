package steps

import (
	"context"
	"errors"
	"slices"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

func (w *World) network() engine.Step {
	return engine.Step{
		ID: "network", Title: "Make the cluster's network", Needs: []string{"doctor"}, Kind: report.KindHost,
		Check: w.checking(w.checkNetwork), Apply: w.applyNetwork, Undo: w.undoNetwork,
	}
}

func networkOf(r state.Record) vm.Network {
	network := vm.Network{
		Name: r.Names().Network(), Bridge: r.Names().Bridge(), Domain: r.Plan.Domain, Owner: owner(r),
		Subnet: r.Plan.Subnet, Gateway: r.Plan.Gateway, DNS: r.Plan.Services, MTU: r.Plan.MTU,
	}
	for _, node := range r.Present().Nodes {
		if !node.Installs() {
			network.Leases = append(network.Leases, vm.Lease{Name: node.Name, MAC: node.MAC, Address: node.Address})
		}
	}
	return network
}

func (w *World) checkNetwork(ctx context.Context, _ *fleet.Fleet) (engine.Result, error) {
	record := w.State.Record()
	if !record.Plan.NAT() {
		return engine.Done(), nil
	}
	want := networkOf(record)
	hypervisor, err := w.home()
	if err != nil {
		return engine.Result{}, err
	}
	networks, err := hypervisor.Networks(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	i := slices.IndexFunc(networks, func(n vm.NetworkInfo) bool { return n.Name == want.Name })
	made := record.Made(state.KindNetwork, want.Name)
	switch {
	case i >= 0 && networks[i].Owner != want.Owner:
		return foreign("network", want.Name, networks[i].Owner), nil
	case !made:
		return engine.Pending("make network %s on %s", want.Name, want.Subnet), nil
	case i < 0:
		return engine.Drifted("network %s is gone", want.Name), nil
	case !networks[i].Active:
		return engine.Drifted("network %s is stopped", want.Name), nil
	case networks[i].MTU != want.MTU || !sameLeases(networks[i].Leases, want.Leases):
		return engine.Drifted("network %s differs from the plan", want.Name), nil
	}
	return engine.Done(), nil
}

// sameLeases ignores order, which live updates do not keep.
func sameLeases(a, b []vm.Lease) bool {
	byAddress := func(x, y vm.Lease) int { return x.Address.Compare(y.Address) }
	return slices.Equal(slices.SortedFunc(slices.Values(a), byAddress), slices.SortedFunc(slices.Values(b), byAddress))
}

func (w *World) applyNetwork(ctx context.Context) error {
	record := w.State.Record()
	hypervisor, err := w.home()
	if err != nil {
		return err
	}
	return w.making(func() error { return hypervisor.EnsureNetwork(ctx, networkOf(record)) },
		state.Object{Host: record.Libvirt.URI, Kind: state.KindNetwork, Name: record.Names().Network()})
}

func (w *World) undoNetwork(ctx context.Context) error {
	record := w.State.Record()
	if !record.Plan.NAT() {
		return nil
	}
	hypervisor, err := w.home()
	if err != nil {
		return err
	}
	if err := hypervisor.DeleteNetwork(ctx, record.Names().Network(), owner(record)); err != nil && !errors.Is(err, vm.ErrForeign) {
		return err
	}
	return nil
}
