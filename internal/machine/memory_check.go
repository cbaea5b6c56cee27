package machine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/vm"
)

// ColdReason says why the next start cannot resume the saved memory, without changing anything. It returns "" if there is
// no saved memory, or if only a load could show a problem.
func (m Memory) ColdReason(ctx context.Context) (string, error) {
	inv, err := m.Disks.Fleet.inventory(ctx)
	if err != nil {
		return "", err
	}
	for _, n := range inv.nodesWithMemory() {
		if saved, finished := n.finishedSave(); finished && !n.memory().Saved() && !n.domain.poweredOn() {
			inv.record.Memory = state.With(inv.record.Memory, n.Name, saved)
		}
	}
	return m.coldReason(ctx, inv)
}

func (m Memory) coldReason(ctx context.Context, inv inventory) (string, error) {
	for _, n := range inv.nodesWithMemory() {
		if !n.memory().Saved() && n.domain.poweredOn() {
			// The save was interrupted, and the node still has its memory.
			continue
		}
		if reason := n.memoryFileProblem(); reason != "" {
			return reason, nil
		}
		if reason, err := m.platformProblem(ctx, n); reason != "" || err != nil {
			return reason, err
		}
		for i := range n.memory().Disks {
			unchanged, err := m.diskUnchanged(ctx, n, i)
			if err != nil {
				return "", err
			}
			if !unchanged {
				return fmt.Sprintf("disk %s of %s has changed since its memory was saved", vm.DiskTarget(i), n.Name), nil
			}
		}
	}
	return "", nil
}

// hasNotRunYet reports whether a domain that is paused for this reason has only been loaded, or is still being loaded.
func hasNotRunYet(reason string) bool { return reason == vm.ReasonLoaded || reason == "starting" }

// memoryFileProblem checks the node's memory file and its domain.
func (n node) memoryFileProblem() string {
	memory := n.memory()
	file, exists := n.pool.byName[memory.Volume]
	ranSince := n.domain != nil && (n.domain.Saved || (n.domain.poweredOn() && !hasNotRunYet(n.domain.Reason)))
	switch {
	case ranSince && !n.hasStaleDisks():
		return n.Name + " was started after its memory was saved"
	case !memory.Saved():
		return "the save of the memory of " + n.Name + " was interrupted"
	case !exists:
		return fmt.Sprintf("the saved memory of %s is missing: pool %s has no volume %s", n.Name, n.Record.Libvirt.Pool, memory.Volume)
	case !file.stamp().Equal(memory.File):
		return fmt.Sprintf("the saved memory of %s is damaged: volume %s has changed since it was written", n.Name, memory.Volume)
	case memory.Outdated:
		return "a disk of " + n.Name + " has changed since its memory was saved"
	case n.uuid != "" && n.uuid != memory.UUID:
		return "the VM of " + n.Name + " was created again after its memory was saved"
	}
	return ""
}

func (m Memory) platformOf(ctx context.Context, n node) (platform vm.MemoryPlatform, err error) {
	err = m.Disks.Fleet.On(n.Host, func(hypervisor Hypervisor) error {
		platform, err = hypervisor.MemoryPlatform(ctx)
		return err
	})
	return platform, err
}

func (m Memory) platformProblem(ctx context.Context, n node) (string, error) {
	now, err := m.platformOf(ctx, n)
	switch saved := n.memory(); {
	case err != nil:
		return "", err
	case now.CPU != saved.CPU:
		return fmt.Sprintf("the memory of %s was saved on another CPU (%s; the host now has %s)", n.Name, saved.CPU, now.CPU), nil
	case now.QEMU != saved.QEMU:
		return fmt.Sprintf("the memory of %s was saved by QEMU %s, and the host now has QEMU %s", n.Name, saved.QEMU, now.QEMU), nil
	}
	return "", nil
}

// diskUnchanged reports whether a disk has the content that it had when the memory was saved. Its layers must match
// their stamps, and a top layer that was added since must be empty.
func (m Memory) diskUnchanged(ctx context.Context, n node, index int) (bool, error) {
	if index >= len(n.Disks()) {
		return false, nil
	}
	disk := n.Disks()[index]
	layers := n.layersOf(disk)
	if n.pool.anyChanged(layers, n.memory().Layers) {
		return false, nil
	}
	if _, stamped := n.memory().Layers[disk.Top]; stamped {
		return n.pool.has(disk.Top), nil
	}
	if len(disk.Below) == 0 || !n.pool.has(disk.Top) {
		return len(disk.Below) > 0, nil
	}
	empty := false
	err := m.Disks.Fleet.On(n.Host, func(hypervisor Hypervisor) (err error) {
		empty, err = hypervisor.IsEmptyLayer(ctx, n.Record.Libvirt.Pool, disk.Top)
		return err
	})
	return empty, err
}

// layersOf lists the existing layers of a disk, the newest first.
func (n node) layersOf(disk nodeboot.Disk) []string {
	if n.pool.has(disk.Top) {
		return n.pool.chain(disk.Top).layers
	}
	return n.pool.chain(firstOrEmpty(disk.Below)).layers
}

// finishedSave returns the node's memory with the current stamps. It returns false unless the memory file is newer than
// every layer. libvirt writes that file last, and all files get their times from the same file system.
func (n node) finishedSave() (state.NodeMemory, bool) {
	memory := n.memory()
	file, exists := n.pool.byName[memory.Volume]
	if !exists {
		return memory, false
	}
	memory = n.withCurrentLayers()
	memory.File = file.stamp()
	for _, layer := range memory.Layers {
		if layer.Modified.After(file.Modified) {
			return memory, false
		}
	}
	return memory, true
}

// withCurrentLayers returns the node's memory with a stamp for each layer that had none.
func (n node) withCurrentLayers() state.NodeMemory {
	memory := n.memory()
	stamps := map[string]state.FileStamp{}
	for _, disk := range n.Disks() {
		for _, layer := range n.layersOf(disk) {
			stamps[layer] = n.pool.byName[layer].stamp()
		}
	}
	maps.Copy(stamps, memory.Layers)
	memory.Layers = stamps
	return memory
}

func (v volume) stamp() state.FileStamp {
	return state.FileStamp{Bytes: v.FileBytes, Modified: v.Modified}
}

// anyChanged reports whether one of the layers differs from its stamp. It skips layers that have no stamp.
func (p pool) anyChanged(layers []string, stamps map[string]state.FileStamp) bool {
	return slices.ContainsFunc(layers, func(layer string) bool {
		stamp, stamped := stamps[layer]
		return stamped && !stamp.Equal(p.byName[layer].stamp())
	})
}
