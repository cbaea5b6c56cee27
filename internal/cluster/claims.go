package cluster

import (
	"context"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
)

// claims lists the networks that a cluster must keep clear of, running or stopped. The
// best-named owners come first. After an error it still returns what it could find.
func (o Options) claims(ctx context.Context, own state.Record, libvirt *connection) ([]plan.Claim, error) {
	var claims []plan.Claim
	names, err := o.store().Names()
	if err != nil {
		return nil, err
	}
	subnet, external := o.onExistingNetwork(own)
	for _, name := range names {
		// Clusters can share a LAN, where their addresses are checked instead.
		if other, err := o.store().Read(name); err == nil && other.Record().ID != own.ID && (!external || other.Record().Plan.NAT()) {
			claims = append(claims, plan.Claim{Prefix: other.Record().Plan.Subnet, Owner: "cluster " + name})
		}
	}
	if external {
		// The machines are on a network that exists, and the host is meant to reach it.
		routes, err := host.Claims("")
		return append(claims, slices.DeleteFunc(routes, func(c plan.Claim) bool { return c.Prefix.Overlaps(subnet) })...), err
	}
	networks, libvirtErr := networkClaims(ctx, own, libvirt)
	routes, err := host.Claims(own.Names().Bridge())
	routes = withoutOwnServices(routes, own)
	if err == nil {
		err = libvirtErr
	}
	return append(append(claims, networks...), routes...), err
}

// onExistingNetwork says whether the files put the nodes on a network that upikit does not make, and on which. Faulty files do not.
func (o Options) onExistingNetwork(own state.Record) (netip.Prefix, bool) {
	in, err := o.read(own)
	if err != nil || in.install == nil {
		return netip.Prefix{}, false
	}
	built, _, err := o.plan(in, own, nil)
	return built.Subnet, err == nil && !built.NAT()
}

// withoutOwnServices lets the host use the cluster's own DNS, as people do to reach the console.
func withoutOwnServices(claims []plan.Claim, own state.Record) []plan.Claim {
	return slices.DeleteFunc(claims, func(c plan.Claim) bool {
		return own.Made(state.KindNetwork, own.Names().Network()) && c.Prefix.IsSingleIP() && c.Prefix.Addr() == own.Plan.Services
	})
}

func networkClaims(ctx context.Context, own state.Record, libvirt *connection) ([]plan.Claim, error) {
	hypervisor, err := libvirt.get()
	if err != nil {
		return nil, err
	}
	networks, err := hypervisor.Networks(ctx)
	var claims []plan.Claim
	for _, network := range networks {
		for _, subnet := range network.Subnets {
			if network.Owner.ID != own.ID {
				claims = append(claims, plan.Claim{Prefix: subnet, Owner: "libvirt's network " + network.Name})
			}
		}
	}
	return claims, err
}
