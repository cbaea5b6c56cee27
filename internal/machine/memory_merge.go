package machine

import (
	"context"
	"maps"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// suspendedConflict returns an error if the merge would write to a top layer of a suspended node. If that merge were
// interrupted, nothing could show that the disk still matches the memory.
func (inv inventory) suspendedConflict(m merge) error {
	for _, n := range inv.nodesWithMemory() {
		for _, disk := range n.Disks() {
			if disk.Top == m.upper.Name {
				return report.Errorf(report.KindHost, "the node is suspended, so the layer that it writes to must not change")
			}
		}
	}
	return nil
}

// keepMemoryValid runs a merge, which changes files but not what a guest reads from them. It checks and removes the
// stamps of those files before the merge, and stamps the files again after it.
func (d Disks) keepMemoryValid(ctx context.Context, inv inventory, m merge, run func() error) error {
	touched := append([]string{m.upper.Name}, m.lower...)
	if inv.domainOf(m.node).poweredOn() {
		// A merge into a lower layer also changes the header of the layer above the upper one.
		touched = append(touched, inv.pool.children(m.upper.Name)...)
	}
	// stamped maps the volume of each memory to its layers among those.
	stamped := map[string][]string{}
	err := d.Fleet.State.Update(func(r *state.Record) {
		r.ChangeMemory(m.node, func(memory state.NodeMemory) state.NodeMemory {
			memory.Outdated = memory.Outdated || inv.pool.anyChanged(touched, memory.Layers)
			memory.Layers = maps.Clone(memory.Layers)
			for _, layer := range touched {
				if _, found := memory.Layers[layer]; found {
					stamped[memory.Volume] = append(stamped[memory.Volume], layer)
					delete(memory.Layers, layer)
				}
			}
			return memory
		})
	})
	if err != nil {
		return err
	}
	if err := run(); err != nil || len(stamped) == 0 {
		return err
	}
	merged, err := d.Fleet.inventory(ctx)
	if err != nil {
		return err
	}
	return d.Fleet.State.Update(func(r *state.Record) {
		r.ChangeMemory(m.node, func(memory state.NodeMemory) state.NodeMemory {
			for _, layer := range stamped[memory.Volume] {
				memory.Layers = state.With(memory.Layers, layer, merged.pool.byName[layer].stamp())
			}
			return memory
		})
	})
}
