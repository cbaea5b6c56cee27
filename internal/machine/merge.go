package machine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// merge combines layers that no snapshot needs with the single layer directly above them.
type merge struct {
	node string
	// upper is the layer above, and lower lists the unneeded layers, nearest first.
	upper volume
	lower []string
	// base is the path of the backing file of the lowest layer, or "" if it has none.
	base string
}

// Merge frees the space used by layers that no snapshot needs. A merge that fails or has to wait causes only a warning,
// because no data is lost and the next snapshot command tries again.
func (d Disks) Merge(ctx context.Context) error {
	attempted := map[string]bool{}
	for {
		if err := d.Sweep(ctx); err != nil {
			return err
		}
		inv, err := d.checkedInventory(ctx)
		if err != nil {
			return err
		}
		merges := slices.DeleteFunc(inv.possibleMerges(), func(m merge) bool { return attempted[m.lower[0]] })
		if len(merges) == 0 {
			return d.Fleet.State.Update(inv.pool.measureSnapshots)
		}
		// A merge changes the layers above it, so run at most one merge per node in each round.
		for _, m := range slices.CompactFunc(merges, func(a, b merge) bool { return a.node == b.node }) {
			attempted[m.lower[0]] = true
			err := d.runMerge(ctx, inv, m)
			if ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			if err != nil {
				failure := report.Classify(err, report.KindHost)
				d.Report.Findings(report.Finding{
					Severity: report.SeverityWarning, ID: string(warning.MergePostponed), Node: m.node,
					Message: "could not free the disk space used by " + strings.Join(m.lower, ", ") + " yet: " + failure.Message,
					Remedy:  strings.TrimSpace(failure.Remedy + " No data is lost. The next `upikit snapshot create` will try again."),
				})
			}
		}
	}
}

// possibleMerges lists the longest sequences of layers that can be merged. Such a layer has exactly one child, and is
// not the newest layer of any disk or snapshot.
func (inv inventory) possibleMerges() []merge {
	heads := map[string]bool{}
	for _, snapshot := range inv.record.Snapshots {
		for _, below := range snapshot.Generation.Below {
			heads[firstOrEmpty(below)] = true
		}
	}
	for disk, below := range inv.record.Generation.Below {
		// Until the domain uses the top layer, it may still write to the layer below.
		if !inv.record.WasCreated(state.KindVolume, inv.record.ActiveVolume(disk)) {
			heads[firstOrEmpty(below)] = true
		}
	}
	for _, domain := range inv.domains {
		for _, file := range domain.diskFiles("") {
			heads[path.Base(file)] = true
		}
	}
	isSpare := func(layer string) bool {
		return inv.inLedger(layer) && !heads[layer] && len(inv.pool.children(layer)) == 1
	}

	var merges []merge
	for _, object := range inv.record.Ledger {
		chain := inv.pool.chain(object.Name)
		if object.Node == "" || chain.missing != "" || isSpare(object.Name) {
			continue
		}
		m := merge{node: object.Node, upper: inv.pool.byName[object.Name]}
		for _, layer := range chain.layers[1:] {
			if !isSpare(layer) {
				break
			}
			m.lower = append(m.lower, layer)
		}
		if len(m.lower) > 0 {
			m.base = firstOrEmpty(chain.files[1+len(m.lower):])
			merges = append(merges, m)
		}
	}
	slices.SortStableFunc(merges, func(a, b merge) int { return cmp.Compare(a.node, b.node) })
	return merges
}

// runMerge runs one merge. It uses the node's QEMU process if that has the layers open, and a temporary one otherwise.
func (d Disks) runMerge(ctx context.Context, inv inventory, m merge) error {
	if err := inv.suspendedConflict(m); err != nil {
		return err
	}
	if err := d.requireExclusive(ctx, inv, m); err != nil {
		return err
	}
	domain := inv.domainOf(m.node)
	if domain.poweredOn() {
		for _, device := range domain.Devices {
			layers := inv.pool.chain(path.Base(device.Source)).layers
			depth := slices.Index(layers, m.upper.Name)
			switch {
			case depth == 0:
				return d.runIfSpaceAllows(ctx, inv, m, m.lower, func(hypervisor Hypervisor) error {
					return hypervisor.PullLayers(ctx, domain.Name, domain.Owner, device.ID, m.base)
				})
			case depth > 0:
				return d.commit(ctx, inv, m, domain, device.ID)
			}
		}
	}
	err := d.runIfSpaceAllows(ctx, inv, m, m.lower, func(hypervisor Hypervisor) error {
		disk := vm.Disk{Path: m.upper.Path, Backing: inv.pool.chain(m.upper.Name).files[1:]}
		return hypervisor.PullLayersOffline(ctx, inv.record.Names().MergeDomain(), disk, m.base)
	})
	if err != nil {
		return err
	}
	// The domain's definition lists every layer, so it must be updated.
	return d.defineStopped(ctx, func(n node) bool { return n.Name == m.node })
}

// requireExclusive returns an error if anything other than upikit still needs the layers.
func (d Disks) requireExclusive(ctx context.Context, inv inventory, m merge) error {
	if planned, present := inv.record.PlanWithLeaving().Node(m.node); present {
		if err := inv.node(planned).libvirtStateConflict(); err != nil {
			return err
		}
	}
	volumes := []volume{m.upper}
	for _, layer := range m.lower {
		volumes = append(volumes, inv.pool.byName[layer])
	}
	used, err := d.Fleet.usedByOthers(ctx, inv, volumes, inv.inLedger)
	for _, v := range volumes {
		if user, shared := used[v.Name]; shared {
			return report.Errorf(report.KindHost, "the layer is in use by %s", user)
		}
	}
	return err
}

// commit copies a frozen layer of a running node into a lower one, which is the only way that libvirt can merge two
// frozen layers. This changes the content of the lowest layer. A marker volume records the change, so that it is
// detected even after an older state file is restored.
func (d Disks) commit(ctx context.Context, inv inventory, m merge, domain *ownDomain, target string) error {
	if len(inv.pool.children(m.upper.Name)) > 1 {
		return report.Errorf(report.KindHost, "several snapshots depend on the layer, so it can be merged only while the node is off")
	}
	names := inv.record.Names()
	pool := inv.record.Libvirt.Pool
	lowest := inv.pool.byName[m.lower[len(m.lower)-1]]
	marker := state.Object{Host: lowest.host, Kind: state.KindVolume, Name: names.MergeMarker(m.node, lowest.Name, m.upper.Name), Node: m.node, Pool: pool}
	copied := append([]string{m.upper.Name}, m.lower[:len(m.lower)-1]...)
	err := d.runIfSpaceAllows(ctx, inv, m, copied, func(hypervisor Hypervisor) error {
		putMarker := func() error {
			text := m.upper.Name + " was merged into " + lowest.Name + "\n"
			_, err := hypervisor.PutFile(ctx, pool, marker.Name, strings.NewReader(text), int64(len(text)))
			return err
		}
		if !inv.record.WasCreated(state.KindVolume, marker.Name) {
			if err := d.Fleet.State.Track(putMarker, marker); err != nil {
				return err
			}
		}
		return hypervisor.CommitLayers(ctx, domain.Name, domain.Owner, target, m.upper.Path, lowest.Path)
	})
	if err != nil {
		return err
	}
	olderMarkers := slices.DeleteFunc(d.Fleet.State.Record().Ledger, func(o state.Object) bool {
		return o.Name == marker.Name || !strings.HasPrefix(o.Name, names.MergeMarkerPrefix(m.node, lowest.Name))
	})
	return d.Fleet.deleteObjects(ctx, olderMarkers)
}

// runIfSpaceAllows runs a merge if the pool has room for a second copy of the copied layers. A full pool would pause
// every node.
func (d Disks) runIfSpaceAllows(ctx context.Context, inv inventory, m merge, copied []string, run func(Hypervisor) error) error {
	var needed int64
	for _, layer := range copied {
		needed += inv.pool.byName[layer].Bytes
	}
	return d.Fleet.On(m.upper.host, func(hypervisor Hypervisor) error {
		host, err := hypervisor.Host(ctx, inv.record.Libvirt.Pool)
		if err != nil {
			return err
		}
		if host.PoolFreeBytes < needed {
			return report.Errorf(report.KindHost, "the merge temporarily needs %d MiB, but the storage pool has only %d MiB free", ceilMiB(needed), host.PoolFreeBytes>>20).
				WithRemedy("Free some space in %s.", host.PoolDir)
		}
		d.Report.Waiting(stepid.Merge)(fmt.Sprintf("merging disk layers of %s (%d MiB)", m.node, ceilMiB(needed)))
		return d.keepMemoryValid(ctx, inv, m, func() error { return run(hypervisor) })
	})
}

// ceilMiB converts bytes to MiB, rounding up.
func ceilMiB(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }
