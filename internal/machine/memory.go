package machine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/vm"
)

// Memory saves the memory of all nodes together, and resumes it.
//
// The record lists the memory before the first node is paused, and no longer lists it before the first node runs again.
// In between, upikit may be killed at any point, and anyone may start a node or change a disk. So the record alone is
// never trusted: memory is loaded only if the files of the disks show that they have not changed.
type Memory struct{ Disks Disks }

// Discard deletes the memory that the next start would resume. The snapshots keep theirs.
func (m Memory) Discard(ctx context.Context) error {
	if !m.Disks.Fleet.State.Record().Suspended() {
		return nil
	}
	// A node that is still loaded would run with its memory while the others boot.
	if _, err := m.settle(ctx); err != nil {
		return err
	}
	if err := m.Disks.Fleet.State.Update(func(r *state.Record) { r.Memory = nil }); err != nil {
		return err
	}
	return m.Disks.Sweep(ctx)
}

// settle finishes what an interrupted save or load has left, and returns the inventory. Afterwards, each finished save
// is recorded, and no node is loaded.
func (m Memory) settle(ctx context.Context) (inventory, error) {
	if err := m.Disks.Sweep(ctx); err != nil {
		return inventory{}, err
	}
	fleet := m.Disks.Fleet
	inv, err := m.Disks.checkedInventory(ctx)
	if err != nil {
		return inv, err
	}
	err = together(inv.nodesWithMemory(), func(n node) error {
		if !n.domain.poweredOn() {
			return nil
		}
		return fleet.On(n.Host, func(hypervisor Hypervisor) error { return unload(ctx, hypervisor, n) })
	})
	if err != nil {
		return inv, err
	}
	inv, err = m.Disks.checkedInventory(ctx)
	if err != nil {
		return inv, err
	}
	err = together(inv.nodesWithMemory(), func(n node) error { return m.recordFinishedSave(ctx, n) })
	inv.record = fleet.State.Record()
	return inv, err
}

// unload powers a node off if it has not run since its memory was loaded. It has then written nothing.
func unload(ctx context.Context, hypervisor Hypervisor, n node) error {
	owner := nodeboot.Owner(n.Record)
	if err := hypervisor.AwaitMemory(ctx, n.DomainName(), owner); err != nil {
		return err
	}
	domain, err := hypervisor.FindDomain(ctx, n.DomainName(), owner)
	if domain == nil || domain.Reason != vm.ReasonLoaded {
		return err
	}
	return hypervisor.PowerOff(ctx, n.DomainName(), owner)
}

// recordFinishedSave stamps the files of a node whose memory libvirt has saved. It does nothing if the save is incomplete
// or a disk has changed since.
func (m Memory) recordFinishedSave(ctx context.Context, n node) error {
	if n.memory().Saved() || n.domain.poweredOn() {
		return nil
	}
	saved, finished := n.finishedSave()
	if !finished {
		return nil
	}
	fleet := m.Disks.Fleet
	err := fleet.On(n.Host, func(hypervisor Hypervisor) error {
		return hypervisor.CheckMemory(ctx, n.Record.Libvirt.Pool, saved.Volume)
	})
	if errors.Is(err, vm.ErrUnusableMemory) {
		return nil
	}
	if err != nil {
		return err
	}
	return fleet.State.Update(func(r *state.Record) {
		r.Memory = state.With(r.Memory, n.Name, saved)
		r.AddToLedger(state.PhaseCreated, n.VolumeObjects(saved.Volume)...)
	})
}

// memory returns the memory that the node's next start would resume.
func (n node) memory() state.NodeMemory { return n.Record.Memory[n.Name] }

func (inv inventory) nodesWithMemory() []node {
	return slices.DeleteFunc(inv.nodes(inv.record.PlanWithLeaving().Nodes), func(n node) bool { return n.memory().Volume == "" })
}

// together runs do for all nodes at the same time, however many there are, and returns the first error.
func together(nodes []node, do func(node) error) error {
	failures := make([]error, len(nodes))
	var group sync.WaitGroup
	for i, n := range nodes {
		group.Go(func() { failures[i] = do(n) })
	}
	group.Wait()
	return cmp.Or(failures...)
}
