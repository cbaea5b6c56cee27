package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/vm"
)

// Resume loads the memory of all nodes, and then lets them run together. The networks must be running. It does nothing
// if there is no saved memory.
//
// If the memory of any node cannot be used, Resume discards that of all nodes and returns the reason, and the caller must
// boot them. After an error, the memory is kept unless a node may have run.
func (m Memory) Resume(ctx context.Context) (cold string, err error) {
	if !m.Disks.Fleet.State.Record().Suspended() {
		return "", nil
	}
	inv, err := m.settle(ctx)
	if err != nil {
		return "", err
	}
	cold, err = m.coldReason(ctx, inv)
	if err != nil {
		return "", err
	}
	if cold == "" {
		cold, err = m.load(ctx, inv)
	}
	if err != nil {
		// Free the host's memory that the loaded nodes use. Ignore the error: the next command does the same.
		_, _ = m.settle(ctx)
		return "", err
	}
	if cold != "" {
		return cold, m.Discard(ctx)
	}
	return "", m.unpause(ctx, inv.nodesWithMemory())
}

// load starts the saved nodes in a paused state. It returns a reason if their memory turns out to be unusable.
func (m Memory) load(ctx context.Context, inv inventory) (cold string, err error) {
	fleet := m.Disks.Fleet
	nodes := slices.DeleteFunc(inv.nodesWithMemory(), func(n node) bool { return !n.memory().Saved() })
	var mu sync.Mutex
	rejected := map[string]string{}
	err = together(nodes, func(n node) error {
		// A node without a domain gets the UUID that its memory needs, unless another domain has it.
		taken := slices.ContainsFunc(n.otherDomains, func(other vm.DomainInfo) bool { return other.UUID == n.memory().UUID })
		if n.uuid == "" && !taken {
			n.uuid = n.memory().UUID
		}
		disks, err := fleet.define(ctx, n)
		if err != nil {
			return fmt.Errorf("create %s: %w", n.Name, err)
		}
		err = fleet.On(n.Host, func(hypervisor Hypervisor) error {
			return hypervisor.LoadMemory(ctx, n.DomainName(), nodeboot.Owner(n.Record), n.Record.Libvirt.Pool, n.memory().Volume, disks)
		})
		if !errors.Is(err, vm.ErrUnusableMemory) {
			return withRemedy(err, "The saved memory was kept. To discard it and boot the nodes, run `upikit start --cold`.")
		}
		mu.Lock()
		defer mu.Unlock()
		// QEMU's messages have several lines.
		rejected[n.Name] = strings.Join(strings.Fields(err.Error()), " ")
		return nil
	})
	if err != nil {
		return "", err
	}
	for _, n := range nodes {
		if rejected[n.Name] != "" {
			return rejected[n.Name], nil
		}
	}
	// A load can take minutes, so check the disks again just before the nodes run.
	inv, err = m.Disks.checkedInventory(ctx)
	if err != nil {
		return "", err
	}
	return m.coldReason(ctx, inv)
}

// unpause records that the memory is used up, and only then lets the nodes run.
func (m Memory) unpause(ctx context.Context, nodes []node) error {
	fleet := m.Disks.Fleet
	err := fleet.State.Update(func(r *state.Record) {
		r.Memory = nil
		r.ClocksBehind = true
		for _, n := range nodes {
			boot := r.Generation.Boots[n.Name]
			boot.At = time.Now().UTC()
			// The log may end with a boot that a restore has discarded, and a resumed node prints no new one.
			if log, err := os.Stat(vm.SerialLog(n.DomainName())); err == nil {
				boot.ConsoleOffset = log.Size()
			}
			r.Generation.Boots[n.Name] = boot
		}
	})
	if err != nil {
		return err
	}
	err = together(nodes, func(n node) error {
		return fleet.On(n.Host, func(hypervisor Hypervisor) error {
			return hypervisor.StartDomain(ctx, n.DomainName(), nodeboot.Owner(n.Record))
		})
	})
	if err != nil {
		return err
	}
	return m.Disks.Sweep(ctx)
}
