package machine

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// RequireStartable finds what would keep the nodes from starting again. Call it before any is stopped.
func (d Disks) RequireStartable(ctx context.Context) error {
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if err := cmp.Or(n.nameConflict(), n.missingDiskConflict()); err != nil {
			return err
		}
	}
	return d.Fleet.State.RequireSpace()
}

// RequireFreezable finds what would make Freeze fail, or its snapshot unsafe. Call it before the nodes are stopped.
func (d Disks) RequireFreezable(ctx context.Context) error {
	if err := d.RequireStartable(ctx); err != nil {
		return err
	}
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	var tops []volume
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if err := n.libvirtStateConflict(); err != nil {
			return err
		}
		for _, disk := range n.Disks() {
			if top, exists := inv.pool.byName[disk.Top]; exists {
				tops = append(tops, top)
			}
		}
	}
	used, err := d.Fleet.usedByOthers(ctx, inv, tops, inv.inLedger)
	if err != nil {
		return err
	}
	for _, top := range tops {
		if user, shared := used[top.Name]; shared && user.IsDomain {
			return report.Errorf(report.KindHost, "the %s also uses the volume %s, and could change it after it is frozen", user, top.Name).
				WithRemedy("Give that domain a copy of the disk, or remove it.")
		}
	}
	return nil
}

// libvirtStateConflict finds saved memory or a libvirt snapshot. Going back to either would write to a frozen layer.
func (n node) libvirtStateConflict() error {
	switch {
	case n.domain == nil || n.hasStaleDisks():
		return nil
	case n.domain.Saved:
		return report.Errorf(report.KindHost, "libvirt has saved the memory of %s, so its disks are still in use", n.Name).
			WithRemedy("Run `upikit start` first.")
	case len(n.domain.Snapshots) > 0:
		return report.Errorf(report.KindHost, "%s has snapshots that were made with virsh (%s), and reverting to one would damage upikit's", n.Name, strings.Join(n.domain.Snapshots, ", ")).
			WithRemedy("Remove each with `%s snapshot-delete --metadata %s %s`. The node's present data stays.", suggest.Virsh(n.Host), n.DomainName(), shell.Quote(n.domain.Snapshots[0]))
	}
	return nil
}

// Freeze makes a snapshot of a cluster whose nodes are off. The snapshot is recorded last, so
// it never exists while a domain could still start on one of its layers.
func (d Disks) Freeze(ctx context.Context, name string, startBy time.Time) error {
	// This finishes the merges that had to wait for the nodes to be off.
	if err := d.Merge(ctx); err != nil {
		return err
	}
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	var disks []string
	var existing []state.Object
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if n.domain.poweredOn() {
			return report.Errorf(report.KindHost, "%s was started while the snapshot was being made", n.Name).WithRemedy("Run the command again.")
		}
		for _, disk := range n.Disks() {
			disks = append(disks, disk.Name)
			if inv.pool.has(disk.Top) {
				existing = append(existing, n.VolumeObjects(disk.Top)...)
			}
		}
	}
	err = d.Fleet.State.Update(func(r *state.Record) {
		// The ledger has a disk that a student made only as intended.
		r.Enter(state.PhaseMade, existing...)
		r.StartLayer(disks)
	})
	if err != nil {
		return err
	}
	if err := d.defineStopped(ctx, func(node) bool { return true }); err != nil {
		return err
	}
	return d.Fleet.State.Update(func(r *state.Record) { r.AddSnapshot(name, startBy) })
}

// defineStopped points the domain of each chosen node that has data, and is off, at its layers as they are now.
func (d Disks) defineStopped(ctx context.Context, chosen func(node) bool) error {
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	return forEachParallel(inv.nodes(inv.record.Plan.Members()), func(n node) error {
		if !chosen(n) || n.External || !n.booted() || n.domain.poweredOn() {
			return nil
		}
		_, err := d.Fleet.define(ctx, n)
		return err
	})
}
