package machine

import (
	"context"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// Disks keeps the layers of the nodes' disks: it freezes, replaces, merges and deletes them.
//
// Each change takes effect in one write of the record, before anything is deleted. What is left after
// that is what every start does: to sweep, and to make missing layers. So a kill at any point leaves
// the old cluster or the new one.
type Disks struct {
	Fleet  Fleet
	Report engine.Reporter
}

// checkedInventory fails if libvirt has data that the record does not know. Otherwise it stores the layers as they are now.
func (d Disks) checkedInventory(ctx context.Context) (inventory, error) {
	inv, err := d.Fleet.inventory(ctx)
	if err != nil {
		return inv, err
	}
	if err := inv.requireRecorded(); err != nil {
		return inv, err
	}
	return inv, d.Fleet.State.Update(inv.pool.reconcile)
}

// RefuseUnrecorded fails if libvirt is seen to have data that the record does not know. It changes nothing,
// and leaves a host that is away for later checks to report.
func (d Disks) RefuseUnrecorded(ctx context.Context) error {
	inv, err := d.Fleet.inventory(ctx)
	if ctx.Err() != nil {
		return err
	}
	return inv.requireRecorded()
}

// Sweep deletes the domains, volumes and credentials that no node and no snapshot needs.
// Call it before any other change: it fails if libvirt has data that the record does not know.
func (d Disks) Sweep(ctx context.Context) error {
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	nodes := inv.remainingNodes()
	if err := forEachParallel(inv.domains, func(domain *ownDomain) error { return d.sweepDomain(ctx, domain, nodes) }); err != nil {
		return err
	}
	needed, droppedDisks := neededObjects(inv, nodes)
	// A disk is forgotten first, so that a node of the same name can never start on half of it.
	err = d.Fleet.State.Update(func(r *state.Record) {
		maps.DeleteFunc(r.Generation.Below, func(disk string, _ []string) bool { return slices.Contains(droppedDisks, disk) })
	})
	if err != nil {
		return err
	}
	unneeded := slices.DeleteFunc(d.Fleet.State.Record().Ledger, func(o state.Object) bool { return o.Node == "" || needed[o.Name] })
	var volumes []volume
	for _, object := range unneeded {
		if v, exists := inv.pool.byName[object.Name]; exists {
			volumes = append(volumes, v)
		}
	}
	used, err := d.Fleet.usedByOthers(ctx, inv, volumes, inv.inLedger)
	if err != nil {
		return err
	}
	unneeded = slices.DeleteFunc(unneeded, func(o state.Object) bool {
		return used[o.Name] != vm.User{} || inv.isMergeMarkerFor(o, maps.Keys(used))
	})
	if err := d.Fleet.deleteObjects(ctx, unneeded); err != nil {
		return err
	}
	return d.Fleet.State.RemoveUnusedGenerations()
}

// remainingNodes lists the nodes whose machines stay. A finished bootstrap node stays until its own step removes it.
func (inv inventory) remainingNodes() []node {
	return slices.DeleteFunc(inv.nodes(inv.record.Present().Nodes), func(n node) bool {
		finished := n.Role == report.RoleBootstrap && !inv.record.Generation.BootstrapComplete.IsZero()
		return n.External || finished && (n.domain == nil || n.hasStaleDisks())
	})
}

// sweepDomain deletes the domain of a node that has gone or moved, and turns off one whose disks were given up.
func (d Disks) sweepDomain(ctx context.Context, domain *ownDomain, nodes []node) error {
	i := slices.IndexFunc(nodes, func(n node) bool { return n.Name == domain.Node && n.Host == domain.Host })
	return d.Fleet.On(domain.Host, func(hypervisor Hypervisor) error {
		if i < 0 {
			return hypervisor.DeleteDomain(ctx, domain.Name, domain.Owner)
		}
		if nodes[i].hasStaleDisks() {
			return hypervisor.ResetDomain(ctx, domain.Name, domain.Owner)
		}
		return nil
	})
}

// neededObjects names the ledger's objects that a node or a snapshot needs. It also lists the disks that have
// lost their node or their place in the plan.
func neededObjects(inv inventory, nodes []node) (needed map[string]bool, droppedDisks []string) {
	needed = map[string]bool{}
	need := func(names ...string) {
		for _, name := range names {
			needed[name] = true
		}
	}
	for _, n := range nodes {
		need(n.DomainName())
		need(n.Volumes()...)
		if !n.hasStaleDisks() {
			// A disk that the plan has dropped stays until the node has let go of it.
			for _, file := range n.domain.diskFiles("") {
				need(inv.pool.chain(path.Base(file)).layers...)
			}
		}
	}
	for disk, below := range inv.record.Generation.Below {
		if needed[inv.record.Top(disk)] {
			need(below...)
		} else {
			droppedDisks = append(droppedDisks, disk)
		}
	}
	for _, snapshot := range inv.record.Snapshots {
		need(snapshot.Generation.FrozenLayers()...)
	}
	layers := slices.Collect(maps.Keys(needed))
	for _, object := range inv.record.Ledger {
		if inv.isMergeMarkerFor(object, slices.Values(layers)) {
			need(object.Name)
		}
	}
	return needed, droppedDisks
}

// isMergeMarkerFor says whether the object is the marker of a merge into one of the layers.
func (inv inventory) isMergeMarkerFor(object state.Object, layers iter.Seq[string]) bool {
	if parsed, _ := inv.pool.names.ParseVolume(object.Name); !parsed.IsMarker {
		return false
	}
	for layer := range layers {
		if strings.HasPrefix(object.Name, inv.pool.names.MergeMarkerPrefix(object.Node, layer)) {
			return true
		}
	}
	return false
}
