package machine

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// spareMiB is the space that a save needs for each node beyond the size of its memory. It covers the state of the
// devices, and what the node writes until it is paused.
const spareMiB = 256

// RequireSavable returns an error if the memory cannot be saved, or could not be resumed safely. It changes no VM.
func (m Memory) RequireSavable(ctx context.Context) error {
	record := m.Disks.Fleet.State.Record()
	if err := record.RequireNoneLeaving(); err != nil {
		return err
	}
	if err := m.Disks.RequireStartable(ctx); err != nil {
		return err
	}
	inv, err := m.Disks.checkedInventory(ctx)
	if err != nil {
		return err
	}
	neededMiB := map[string]int64{}
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		// Save checks a node whose memory is already saved.
		if n.memory().Saved() || (inv.record.Suspended() && !n.domain.poweredOn()) {
			continue
		}
		if err := n.saveConflict(); err != nil {
			return err
		}
		// QEMU stores 8 bytes with each page of 4096.
		neededMiB[n.Host] += int64(n.domain.MemoryMiB + n.domain.MemoryMiB/512 + spareMiB)
	}
	for _, uri := range slices.Sorted(maps.Keys(neededMiB)) {
		err := m.Disks.Fleet.On(uri, func(hypervisor Hypervisor) error {
			host, err := hypervisor.Host(ctx, inv.record.Libvirt.Pool)
			if err != nil || host.PoolFreeBytes>>20 >= neededMiB[uri] {
				return err
			}
			return report.Errorf(report.KindHost, "not enough disk space to save the nodes' memory: it needs up to %d MiB, but the storage pool has only %d MiB free",
				neededMiB[uri], host.PoolFreeBytes>>20).
				WithRemedy("Free some space in %s. %s", host.PoolDir, withoutMemoryAdvice)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const withoutMemoryAdvice = "`upikit stop`, and a snapshot without --memory, still work."

// saveConflict returns an error if libvirt cannot save the node, or if the node has data that upikit cannot check for
// changes before it resumes the memory.
func (n node) saveConflict() error {
	refuse := func(reason string) *report.Error {
		return report.Errorf(report.KindUsage, "cannot save the memory of %s: %s", n.Name, reason)
	}
	switch {
	case n.External:
		return refuse("it is an external machine").WithRemedy("Run `upikit stop` instead.")
	case !n.domain.poweredOn() || n.hasStaleDisks() || n.installing() || (n.domain.State != "running" && n.domain.State != "paused"):
		return refuse("it is not running").WithRemedy("Run `upikit start` first.")
	case n.domain.hasUsersTPM() || (n.domain.NVRAM != "" && !n.UEFI):
		return refuse("it has a TPM or UEFI firmware that upikit did not add").WithRemedy("List that hardware in lab.yaml. %s", withoutMemoryAdvice)
	}
	for _, device := range n.domain.Devices {
		isPlanned := func(disk nodeboot.Disk) bool { return disk.Top == path.Base(device.Source) }
		reason := ""
		switch {
		case device.Kind == vm.DeviceHost:
			reason = strings.TrimSpace("libvirt cannot save a VM that has a host device " + device.ID)
		case device.Kind == vm.DeviceFilesystem:
			reason = "libvirt cannot save a VM that has a shared directory (" + device.ID + ")"
		case device.Kind == vm.DeviceDisk && !slices.ContainsFunc(n.Disks(), isPlanned):
			reason = "its disk " + device.ID + " is not listed in lab.yaml, so upikit could not tell whether the disk has changed"
		default:
			continue
		}
		return refuse(reason).WithRemedy("Remove the device, and run `upikit node restart %s`. %s", n.Name, withoutMemoryAdvice)
	}
	return nil
}

// Save pauses all nodes, and saves their memory. The nodes are then off, and the cluster is recorded as stopped. It
// continues an interrupted save. If it fails, it tries to resume the nodes.
func (m Memory) Save(ctx context.Context) error {
	if err := m.RequireSavable(ctx); err != nil {
		return err
	}
	if m.Disks.Fleet.State.Record().Suspended() {
		// The cluster was not running before this call, so a failure must not start it.
		return withRemedy(m.saveRemaining(ctx), "Run `upikit start` first.")
	}
	if err := m.recordIntent(ctx); err != nil {
		return err
	}
	err := m.saveRemaining(ctx)
	if err == nil {
		return nil
	}
	if ctx.Err() == nil && m.rollBack(ctx) {
		return withRemedy(err, "The nodes are running again. Run `upikit start` to set their clocks.")
	}
	return withRemedy(err, "Some nodes may be paused or off. Run `upikit start` to continue using the cluster.")
}

// withRemedy adds a sentence to the remedy of an error, which may be nil.
func withRemedy(err error, sentence string) error {
	if err == nil {
		return nil
	}
	failure := report.Classify(err, report.KindHost)
	if failure.Remedy != "" && !strings.HasSuffix(failure.Remedy, ".") {
		failure.Remedy += "."
	}
	failure.Remedy = strings.TrimSpace(failure.Remedy + " " + sentence)
	return failure
}

func (m Memory) recordIntent(ctx context.Context) error {
	// This deletes the files of an earlier save, which could be mistaken for new ones.
	if err := m.Disks.Sweep(ctx); err != nil {
		return err
	}
	inv, err := m.Disks.checkedInventory(ctx)
	if err != nil {
		return err
	}
	memory := state.SavedMemory{}
	var objects []state.Object
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if err := n.saveConflict(); err != nil {
			return err
		}
		platform, err := m.platformOf(ctx, n)
		if err != nil {
			return err
		}
		// The name has the number of the layer that a snapshot would start, so no snapshot uses it yet.
		volume := inv.pool.names.Memory(n.Name, inv.record.Layer+1)
		disks := slices.DeleteFunc(n.Disks(), func(disk nodeboot.Disk) bool { return len(n.domain.diskFiles(disk.Target)) == 0 })
		memory[n.Name] = state.NodeMemory{Volume: volume, UUID: n.uuid, CPU: platform.CPU, QEMU: platform.QEMU, Disks: len(disks)}
		objects = append(objects, n.VolumeObjects(volume)...)
	}
	return m.Disks.Fleet.State.Update(func(r *state.Record) {
		r.Memory = memory
		r.AddToLedger(state.PhaseIntended, objects...)
		if r.Stopped.IsZero() {
			r.Stopped = time.Now().UTC()
		}
	})
}

// saveRemaining saves the nodes that are still on, and then checks the memory of all nodes.
func (m Memory) saveRemaining(ctx context.Context) error {
	inv, err := m.usableInventory(ctx)
	if err != nil {
		return err
	}
	nodes := slices.DeleteFunc(inv.nodesWithMemory(), func(n node) bool { return n.memory().Saved() })
	owner := nodeboot.Owner(inv.record)
	fleet := m.Disks.Fleet
	err = together(nodes, func(n node) error {
		return fleet.On(n.Host, func(hypervisor Hypervisor) error { return hypervisor.PauseDomain(ctx, n.DomainName(), owner) })
	})
	if err != nil {
		return err
	}
	err = together(nodes, func(n node) error {
		return fleet.On(n.Host, func(hypervisor Hypervisor) error {
			return hypervisor.SaveMemory(ctx, n.DomainName(), owner, inv.record.Libvirt.Pool, n.memory().Volume)
		})
	})
	if err != nil {
		return err
	}
	_, err = m.usableInventory(ctx)
	return err
}

// usableInventory is like settle, but fails if the memory could not be resumed.
func (m Memory) usableInventory(ctx context.Context) (inventory, error) {
	inv, err := m.settle(ctx)
	if err != nil {
		return inv, err
	}
	reason, err := m.coldReason(ctx, inv)
	if reason != "" {
		return inv, report.Errorf(report.KindHost, "the saved memory cannot be used: %s", reason)
	}
	return inv, err
}

// rollBack reports whether it could resume all nodes after a failed save.
func (m Memory) rollBack(ctx context.Context) bool {
	if cold, err := m.Resume(ctx); cold != "" || err != nil {
		return false
	}
	err := m.Disks.Fleet.State.Update(func(r *state.Record) {
		r.Stopped = time.Time{}
		r.Resume = false
	})
	return err == nil
}

// RequireFreezable returns an error if Save or Freeze would fail or would create an unsafe snapshot.
func (m Memory) RequireFreezable(ctx context.Context) error {
	if err := m.RequireSavable(ctx); err != nil {
		return err
	}
	return m.Disks.requireOwnTopLayers(ctx)
}

// Freeze creates a snapshot of the disks and of the memory that Save has saved. The next start still resumes that memory.
func (m Memory) Freeze(ctx context.Context, name string, startBy time.Time) error {
	if !m.Disks.Fleet.State.Record().Suspended() {
		return report.Errorf(report.KindHost, "the nodes have no saved memory").WithRemedy("Run `upikit start`, and then run the command again.")
	}
	if _, err := m.usableInventory(ctx); err != nil {
		return withRemedy(err, "Run `upikit start` first.")
	}
	if err := m.Disks.freeze(ctx, name, startBy); err != nil {
		return err
	}
	// The merges that had to wait for the nodes to be off come last, when they no longer change a top layer.
	return m.Disks.Merge(ctx)
}
