package machine

import (
	"context"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// RequireStartable returns an error if the nodes could not be started again. Call it before any node is stopped.
func (d Disks) RequireStartable(ctx context.Context) error {
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if err := n.dataConflict(); err != nil {
			return err
		}
	}
	return d.Fleet.State.RequireSpace()
}

// RequireFreezable returns an error if Freeze would fail or would create an unsafe snapshot. Call it before the nodes
// are stopped.
func (d Disks) RequireFreezable(ctx context.Context) error {
	if err := d.RequireStartable(ctx); err != nil {
		return err
	}
	if d.Fleet.State.Record().Suspended() {
		return report.Errorf(report.KindUsage, "cannot create a snapshot of only the disks: the cluster is suspended, so some of its data is in its saved memory").
			WithRemedy("Add --memory, or run `upikit start` first.")
	}
	return d.requireOwnTopLayers(ctx)
}

// requireOwnTopLayers returns an error if anything but upikit could write to the top layers after they are frozen.
func (d Disks) requireOwnTopLayers(ctx context.Context) error {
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
			return report.Errorf(report.KindHost, "%s also uses volume %s, and could modify it after the snapshot is created", user, top.Name).
				WithRemedy("Switch that domain to a copy of the disk, or delete the domain.")
		}
	}
	return nil
}

// libvirtStateConflict returns an error if the node has saved memory or a libvirt snapshot. Restoring either would
// write to a frozen layer.
func (n node) libvirtStateConflict() error {
	switch {
	case n.domain == nil || n.hasStaleDisks():
		return nil
	case n.domain.Saved:
		return report.Errorf(report.KindHost, "%s has a saved memory state in libvirt (managed save), so its disks are still in use", n.Name).
			WithRemedy("Run `upikit start` first.")
	case len(n.domain.Snapshots) > 0:
		return report.Errorf(report.KindHost, "%s has snapshots that were created with virsh (%s); reverting to one would damage upikit's snapshots",
			n.Name, strings.Join(n.domain.Snapshots, ", ")).
			WithRemedy("Delete each of them, for example with `%s snapshot-delete --metadata %s %s`. This keeps the node's current data.",
				suggest.Virsh(n.Host), n.DomainName(), shell.Quote(n.domain.Snapshots[0]))
	}
	return nil
}

// Freeze creates a snapshot of a cluster whose nodes are off. The snapshot is recorded last, so it never exists while a
// domain could still start on one of its layers.
func (d Disks) Freeze(ctx context.Context, name string, startBy time.Time) error {
	// This finishes the merges that had to wait for the nodes to be off.
	if err := d.Merge(ctx); err != nil {
		return err
	}
	return d.freeze(ctx, name, startBy)
}

func (d Disks) freeze(ctx context.Context, name string, startBy time.Time) error {
	inv, err := d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	var disks []string
	var existing []state.Object
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if n.domain.poweredOn() {
			return errStartedDuringSnapshot(n)
		}
		for _, disk := range n.Disks() {
			disks = append(disks, disk.Name)
			if inv.pool.has(disk.Top) {
				existing = append(existing, n.VolumeObjects(disk.Top)...)
			}
		}
	}
	err = d.Fleet.State.Update(func(r *state.Record) {
		// A disk that a student created is in the ledger only as intended, so mark it as created.
		r.AddToLedger(state.PhaseCreated, existing...)
		for _, n := range inv.nodes(inv.record.Plan.Members()) {
			n.recordExistingFirmware(r)
		}
		for _, n := range inv.nodesWithMemory() {
			r.Memory = state.With(r.Memory, n.Name, n.withCurrentLayers())
		}
		r.StartLayer(disks)
	})
	if err != nil {
		return err
	}
	if err := d.defineStopped(ctx, func(node) bool { return true }); err != nil {
		return err
	}
	// The copies come after the domains are defined, which finishes an interrupted restore.
	copies, err := d.copyFirmware(ctx)
	if err != nil {
		return err
	}
	inv, err = d.checkedInventory(ctx)
	if err != nil {
		return err
	}
	return d.Fleet.State.Update(func(r *state.Record) {
		r.AddSnapshot(name, startBy)
		r.Snapshots[len(r.Snapshots)-1].Generation.FirmwareCopies = copies
		inv.pool.measureSnapshots(r)
	})
}

func errStartedDuringSnapshot(n node) error {
	return report.Errorf(report.KindHost, "%s was started while the snapshot was being created", n.Name).WithRemedy("Run the command again.")
}

// defineStopped points the domain of each chosen node at the node's current layers. It skips nodes that are external,
// powered on or have never booted.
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
