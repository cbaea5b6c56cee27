package machine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/vm"
)

// Network is the task that creates the cluster's NAT network. It does nothing if the cluster uses an existing network.
type Network struct{ Fleet Fleet }

// NetworkOf returns the NAT network that a record requires.
func NetworkOf(r state.Record) vm.Network {
	network := vm.Network{
		Name: r.Names().Network(), Bridge: r.Names().Bridge(), Domain: r.Plan.Domain, Owner: nodeboot.Owner(r),
		Subnet: r.Plan.Subnet, Gateway: r.Plan.Gateway, DNS: r.Plan.Services, MTU: r.Plan.MTU,
	}
	for _, node := range r.PlanWithLeaving().Nodes {
		if !node.Installs() {
			network.Leases = append(network.Leases, vm.Lease{Name: node.Name, MAC: node.MAC, Address: node.Address})
		}
	}
	return network
}

// Check compares libvirt's network with the plan.
func (n Network) Check(ctx context.Context) engine.Result {
	record := n.Fleet.State.Record()
	if !record.Plan.NAT() {
		return engine.Done()
	}
	hypervisor, err := n.Fleet.PrimaryHypervisor()
	if err != nil {
		return engine.Unknown(err)
	}
	networks, err := hypervisor.Networks(ctx)
	if err != nil {
		return engine.Unknown(err)
	}
	want := NetworkOf(record)
	i := slices.IndexFunc(networks, func(have vm.NetworkInfo) bool { return have.Name == want.Name })
	switch {
	case i >= 0 && networks[i].Owner != want.Owner:
		return engine.Conflict(foreignObjectError("network", want.Name, networks[i].Owner))
	case !record.WasCreated(state.KindNetwork, want.Name):
		return engine.Pending("create network %s on %s", want.Name, want.Subnet)
	case i < 0:
		return engine.Drifted("recreate network %s, which is missing", want.Name)
	case !networks[i].Active:
		return engine.Drifted("start network %s, which is stopped", want.Name)
	case networks[i].MTU != want.MTU || !sameLeases(networks[i].Leases, want.Leases):
		return engine.Drifted("update network %s to match the plan", want.Name)
	}
	unplugged, err := hypervisor.UnpluggedDomains(ctx, want.Name, want.Owner)
	if err != nil {
		return engine.Unknown(err)
	}
	if len(unplugged) > 0 {
		return engine.Drifted("reconnect %s to network %s, which was restarted", strings.Join(unplugged, ", "), want.Name)
	}
	return engine.Done()
}

// sameLeases reports whether two lists contain the same leases. It ignores order, because live updates do not preserve
// it.
func sameLeases(a, b []vm.Lease) bool {
	byAddress := func(x, y vm.Lease) int { return x.Address.Compare(y.Address) }
	return slices.Equal(slices.SortedFunc(slices.Values(a), byAddress), slices.SortedFunc(slices.Values(b), byAddress))
}

// Apply creates or updates the network, and reconnects the VMs that were running while it was stopped.
func (n Network) Apply(ctx context.Context) error {
	record := n.Fleet.State.Record()
	if !record.Plan.NAT() {
		return nil
	}
	hypervisor, err := n.Fleet.PrimaryHypervisor()
	if err != nil {
		return err
	}
	want := NetworkOf(record)
	object := state.Object{Host: record.Libvirt.URI, Kind: state.KindNetwork, Name: want.Name}
	if err := n.Fleet.State.Track(func() error { return hypervisor.EnsureNetwork(ctx, want) }, object); err != nil {
		return err
	}
	return hypervisor.ReplugDomains(ctx, want.Name, want.Owner)
}

// Undo deletes the network, unless it belongs to someone else.
func (n Network) Undo(ctx context.Context) error {
	record := n.Fleet.State.Record()
	if !record.Plan.NAT() {
		return nil
	}
	hypervisor, err := n.Fleet.PrimaryHypervisor()
	if err != nil {
		return err
	}
	if err := hypervisor.DeleteNetwork(ctx, record.Names().Network(), nodeboot.Owner(record)); err != nil && !errors.Is(err, vm.ErrForeign) {
		return err
	}
	return nil
}
