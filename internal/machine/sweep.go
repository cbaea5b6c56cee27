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

// Disks manages the layers of the nodes' disks: it freezes, replaces, merges and deletes them.
//
// Each change takes effect in a single write of the record, before anything is deleted. The remaining work is the same
// as at every start: delete unused objects and create missing layers. So if upikit is killed at any point, the result
// is either the old cluster or the new one.
type Disks struct {
	Fleet  Fleet
	Report engine.Reporter
}

// checkedInventory returns the inventory, and saves the current layers in the record. It fails if libvirt has data that
// is not in the record.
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

// RequireRecorded fails if libvirt has data that is not in the record. It changes nothing, and ignores unreachable
// hosts, which later checks report.
func (d Disks) RequireRecorded(ctx context.Context) error {
	inv, err := d.Fleet.inventory(ctx)
	if ctx.Err() != nil {
		return err
	}
	return inv.requireRecorded()
}

// Sweep deletes the domains, volumes, TPM states and credentials that no node and no snapshot needs. Call it before
// any other change, because it fails if libvirt has data that is not in the record.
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
	// Remove the disk from the record first, so that a node with the same name can never start on a partly deleted
	// disk.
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
	if err := d.Fleet.deleteLeftoverLogs(ctx, inv, unneeded); err != nil {
		return err
	}
	if err := d.Fleet.deleteObjects(ctx, unneeded); err != nil {
		return err
	}
	return d.Fleet.State.RemoveUnusedGenerations()
}

// remainingNodes lists the nodes whose VMs are kept. A finished bootstrap node is kept until its own step deletes it.
func (inv inventory) remainingNodes() []node {
	return slices.DeleteFunc(inv.nodes(inv.record.PlanWithLeaving().Nodes), func(n node) bool {
		finished := n.Role == report.RoleBootstrap && !inv.record.Generation.BootstrapComplete.IsZero()
		return n.External || (finished && (n.domain == nil || n.hasStaleDisks()))
	})
}

// sweepDomain deletes the domain if its node was removed or moved to another host. It powers off a domain whose disks
// were discarded.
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

// neededObjects returns the names of the ledger objects that a node or a snapshot needs. It also lists the disks that
// were removed from the plan, alone or with their node.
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
		for _, object := range inv.record.Ledger {
			if object.Kind == state.KindTPM && object.Node == n.Name && object.Host == n.Host && (n.TPM || n.keepsTPM() || n.domain.hasUsersTPM()) {
				need(object.Name)
			}
		}
		if !n.hasStaleDisks() {
			// A disk that was removed from the plan is kept until it is detached from the node.
			for _, file := range n.domain.diskFiles("") {
				need(inv.pool.chain(path.Base(file)).layers...)
			}
		}
	}
	for disk, below := range inv.record.Generation.Below {
		if needed[inv.record.ActiveVolume(disk)] {
			need(below...)
		} else {
			droppedDisks = append(droppedDisks, disk)
		}
	}
	need(slices.Collect(maps.Values(inv.record.Generation.FirmwareCopies))...)
	need(inv.record.MemoryVolumes()...)
	for _, snapshot := range inv.record.Snapshots {
		need(slices.Collect(maps.Values(snapshot.Generation.FirmwareCopies))...)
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

// isMergeMarkerFor reports whether the object is the marker of a merge into one of the layers.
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
