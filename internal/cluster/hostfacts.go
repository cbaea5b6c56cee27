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

// hostFacts queries the host and the hypervisors for the networks that a plan must avoid, and for free memory.
type hostFacts struct {
	store   state.Store
	connect machine.Connect
	in      config.Inputs
	record  state.Record
	// draft is the plan built only from the input files. It is empty if they are invalid.
	draft report.Plan
}

func (c *command) hostFacts(in config.Inputs, record state.Record, draft report.Plan) hostFacts {
	return hostFacts{store: c.store, connect: c.libvirt.Get, in: in, record: record, draft: draft}
}

// onExistingNetwork reports whether the nodes use a network that upikit does not create.
func (h hostFacts) onExistingNetwork() bool { return !h.draft.NAT() }

// claims lists the networks, active or not, that the cluster's subnet must not overlap. The claims with the most
// descriptive owners come first. After an error it still returns the claims that it found.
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
		// Clusters can share a LAN. In that case their addresses are checked instead of their subnets.
		if !h.onExistingNetwork() || other.Record().Plan.NAT() {
			claims = append(claims, plan.Claim{Prefix: other.Record().Plan.Subnet, Owner: "cluster " + name})
		}
	}
	if h.onExistingNetwork() {
		// The host is expected to have a route to the existing network.
		routes, err := host.Claims("")
		return append(claims, slices.DeleteFunc(routes, func(c plan.Claim) bool { return c.Prefix.Overlaps(h.draft.Subnet) })...), err
	}
	networks, libvirtErr := h.networkClaims(ctx)
	routes, err := host.Claims(h.record.Names().Bridge())
	return slices.Concat(claims, networks, withoutOwnServices(routes, h.record)), cmp.Or(err, libvirtErr)
}

// withoutOwnServices removes the claim on the address of the cluster's own services. Users often add that address as a
// DNS server of the host, to reach the console.
func withoutOwnServices(claims []plan.Claim, own state.Record) []plan.Claim {
	return slices.DeleteFunc(claims, func(c plan.Claim) bool {
		return own.WasCreated(state.KindNetwork, own.Names().Network()) && c.Prefix.IsSingleIP() && c.Prefix.Addr() == own.Plan.Services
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
				claims = append(claims, plan.Claim{Prefix: subnet, Owner: "libvirt network " + network.Name})
			}
		}
	}
	return claims, err
}

// freeMemory returns the MiB that other VMs leave free on each host in lab.yaml, by URI. It queries the hosts only if a
// node has not been assigned to a host yet.
func (h hostFacts) freeMemory(ctx context.Context) (map[string]int, error) {
	unplaced := func(node report.Node) bool {
		_, pinned := h.record.PlanWithLeaving().Node(node.Name)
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
		failures = append(failures, machine.WithHostName(h.draft, host.URI, err))
	}
	return free, errors.Join(failures...)
}
