package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// hostFacts asks the host and the hypervisors what a plan must keep clear of, and where it has room.
type hostFacts struct {
	store   state.Store
	connect machine.Connect
	in      config.Inputs
	record  state.Record
	// draft is the plan that the files alone give. It is empty if they are faulty.
	draft report.Plan
}

func (c *command) hostFacts(in config.Inputs, record state.Record, draft report.Plan) hostFacts {
	return hostFacts{store: c.store, connect: c.libvirt.At, in: in, record: record, draft: draft}
}

// onExistingNetwork says whether the files put the nodes on a network that upikit does not make.
func (h hostFacts) onExistingNetwork() bool { return !h.draft.NAT() }

// claims lists the networks that a cluster must keep clear of, running or stopped. The
// best-named owners come first. After an error it still returns what it could find.
func (h hostFacts) claims(ctx context.Context) ([]plan.Claim, error) {
	names, err := h.store.Names()
	if err != nil {
		return nil, err
	}
	var claims []plan.Claim
	for _, name := range names {
		other, err := h.store.Read(name)
		if err != nil || other.Record().ID == h.record.ID {
			continue
		}
		// Clusters can share a LAN, where their addresses are checked instead.
		if !h.onExistingNetwork() || other.Record().Plan.NAT() {
			claims = append(claims, plan.Claim{Prefix: other.Record().Plan.Subnet, Owner: "cluster " + name})
		}
	}
	if h.onExistingNetwork() {
		// The host is meant to reach that network.
		routes, err := host.Claims("")
		return append(claims, slices.DeleteFunc(routes, func(c plan.Claim) bool { return c.Prefix.Overlaps(h.draft.Subnet) })...), err
	}
	networks, libvirtErr := h.networkClaims(ctx)
	routes, err := host.Claims(h.record.Names().Bridge())
	return slices.Concat(claims, networks, withoutOwnServices(routes, h.record)), cmp.Or(err, libvirtErr)
}

// withoutOwnServices lets the host use the cluster's own DNS, as people do to reach the console.
func withoutOwnServices(claims []plan.Claim, own state.Record) []plan.Claim {
	return slices.DeleteFunc(claims, func(c plan.Claim) bool {
		return own.Made(state.KindNetwork, own.Names().Network()) && c.Prefix.IsSingleIP() && c.Prefix.Addr() == own.Plan.Services
	})
}

func (h hostFacts) networkClaims(ctx context.Context) ([]plan.Claim, error) {
	hypervisor, err := h.connect(h.in.Lab.Libvirt.URI)
	if err != nil {
		return nil, err
	}
	networks, err := hypervisor.Networks(ctx)
	var claims []plan.Claim
	for _, network := range networks {
		for _, subnet := range network.Subnets {
			if network.Owner.ID != h.record.ID {
				claims = append(claims, plan.Claim{Prefix: subnet, Owner: "libvirt's network " + network.Name})
			}
		}
	}
	return claims, err
}

// freeMemory gives, by URI, the MiB that other machines leave on each of lab.yaml's hosts. It asks only if a node has yet to be placed.
func (h hostFacts) freeMemory(ctx context.Context) (map[string]int, error) {
	unplaced := func(node report.Node) bool {
		_, pinned := h.record.Present().Node(node.Name)
		return !pinned
	}
	if len(h.draft.Hosts) < 2 || !slices.ContainsFunc(h.draft.Nodes, unplaced) {
		return nil, nil
	}
	free := map[string]int{}
	var failures []error
	for _, host := range h.draft.Hosts {
		hypervisor, err := h.connect(host.URI)
		if err == nil {
			free[host.URI], err = machine.FreeMemory(ctx, hypervisor, h.in.Lab.Libvirt.Pool, h.record.ID)
		}
		failures = append(failures, machine.Blame(h.draft, host.URI, err))
	}
	return free, errors.Join(failures...)
}
