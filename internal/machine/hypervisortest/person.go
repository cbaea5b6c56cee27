package hypervisortest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/upikit/upikit/vm"
)

// BlockSize is the size of one numbered block of a disk. All of its bytes have one value.
const BlockSize = 64 << 10

// Person simulates the changes that guests and virsh users make without upikit's knowledge.
type Person interface {
	// Write writes a block of a running domain's disk, as its guest would.
	Write(domain, target string, block int, value byte) error
	// Read reads a block through a volume and its backing files.
	Read(volume string, block int) (byte, error)
	// UUID returns the UUID of a domain.
	UUID(domain string) string
	// Attach adds a disk or an interface to a domain's definition.
	Attach(domain string, device vm.Device) error
	// Snapshot acts like `virsh snapshot-create-as --disk-only`.
	Snapshot(domain, name string) error
	// Clone acts like virt-clone: the new domain has the old one's metadata, and a flat copy of each disk. Its XML
	// still lists the old layers as backing files of the copy, so it cannot start without them.
	Clone(domain, name string) error
	// StopNetwork acts like `virsh net-destroy`.
	StopNetwork(name string) error
}

// ByHand implements [Person] for a Memory.
type ByHand struct{ h *host }

// ByHand returns a Person that changes the hypervisor directly. Its calls are never intercepted.
func (m *Memory) ByHand() ByHand { return ByHand{m.host} }

// withDomain runs a change under the lock.
func (b ByHand) withDomain(name string, change func(*domain) error) error {
	b.h.mu.Lock()
	defer b.h.mu.Unlock()
	if b.h.domains[name] == nil {
		return failure("there is no domain %s", name)
	}
	return change(b.h.domains[name])
}

// Write implements [Person].
func (b ByHand) Write(name, target string, block int, value byte) error {
	return b.withDomain(name, func(d *domain) error {
		disk, err := d.runningDisk(target)
		if err != nil || b.h.volumeAt(disk.Path) == nil {
			return cmp.Or(err, failure("%s is missing", disk.Path))
		}
		b.h.touch(b.h.volumeAt(disk.Path)).blocks[block] = value
		return nil
	})
}

func (d *domain) runningDisk(target string) (vm.Disk, error) {
	for i := 0; d.running != nil && i < len(d.running.Disks); i++ {
		if vm.DiskTarget(i) == target {
			return d.running.Disks[i], nil
		}
	}
	return vm.Disk{}, failure("%s is not running or has no disk %s", d.defined.Name, target)
}

// GuestView returns all blocks that a running guest reads from a disk. QEMU follows the domain's XML, not the file
// headers.
func (b ByHand) GuestView(name, target string) (blocks map[int]byte, err error) {
	err = b.withDomain(name, func(d *domain) error {
		disk, err := d.runningDisk(target)
		if err == nil {
			blocks, err = b.h.flatten(append([]string{disk.Path}, disk.Backing...))
		}
		return err
	})
	return blocks, err
}

// Blocks returns all blocks that are read through a volume and its backing files.
func (b ByHand) Blocks(volume string) (map[int]byte, error) {
	b.h.mu.Lock()
	defer b.h.mu.Unlock()
	return b.h.flatten(b.h.chain(poolPath(volume)))
}

// Read implements [Person].
func (b ByHand) Read(volume string, block int) (byte, error) {
	blocks, err := b.Blocks(volume)
	return blocks[block], err
}

// UUID implements [Person]. It returns "" if the domain does not exist.
func (b ByHand) UUID(name string) (uuid string) {
	_ = b.withDomain(name, func(d *domain) error {
		uuid = d.uuid
		return nil
	})
	return uuid
}

// Attach implements [Person].
func (b ByHand) Attach(name string, device vm.Device) error {
	return b.withDomain(name, func(d *domain) error {
		if slices.ContainsFunc(d.devices(), func(have vm.Device) bool { return have.ID == device.ID }) {
			return failure("%s already has the device %s", name, device.ID)
		}
		d.added = append(d.added, device)
		return nil
	})
}

// Snapshot implements [Person].
func (b ByHand) Snapshot(name, snapshot string) error {
	return b.withDomain(name, func(d *domain) error {
		for _, disk := range d.defined.Disks {
			if b.h.volumeAt(disk.Path) == nil {
				return failure("%s is missing", disk.Path)
			}
		}
		for i, disk := range d.defined.Disks {
			overlay := strings.TrimSuffix(disk.Path, path.Ext(disk.Path)) + "." + snapshot
			b.h.volumes[path.Base(overlay)] = &volume{sizeGiB: b.h.volumeAt(disk.Path).sizeGiB, backing: disk.Path, blocks: map[int]byte{}}
			d.setDisk(i, vm.Disk{Path: overlay, Backing: append([]string{disk.Path}, disk.Backing...)})
		}
		d.snapshots = append(d.snapshots, snapshot)
		return nil
	})
}

// Save acts like `virsh managedsave`.
func (b ByHand) Save(name string) error {
	return b.withDomain(name, func(d *domain) error {
		d.saved = d.running
		d.running = nil
		return nil
	})
}

// ForgetSnapshots acts like `virsh snapshot-delete --metadata` on each of a domain's snapshots.
func (b ByHand) ForgetSnapshots(name string) error {
	return b.withDomain(name, func(d *domain) error {
		d.snapshots = nil
		return nil
	})
}

// Clone implements [Person].
func (b ByHand) Clone(name, clone string) error {
	return b.withDomain(name, func(d *domain) error {
		def := d.defined
		def.Name = clone
		def.Disks = slices.Clone(def.Disks)
		for i, disk := range def.Disks {
			blocks, err := b.h.flatten(b.h.chain(disk.Path))
			if err != nil {
				return err
			}
			def.Disks[i].Path = strings.TrimSuffix(disk.Path, ".qcow2") + "-clone.qcow2"
			b.h.volumes[path.Base(def.Disks[i].Path)] = &volume{sizeGiB: b.h.volumeAt(disk.Path).sizeGiB, blocks: blocks}
		}
		if def.NVRAM != "" {
			def.NVRAM = "/var/lib/libvirt/qemu/nvram/" + clone + "_VARS.fd"
		}
		b.h.domains[clone] = &domain{uuid: b.h.newUUID(), defined: def}
		return nil
	})
}

// StopNetwork implements [Person].
func (b ByHand) StopNetwork(name string) error {
	b.h.mu.Lock()
	defer b.h.mu.Unlock()
	if b.h.networks[name] == nil {
		return failure("there is no network %s", name)
	}
	b.h.networks[name].Active = false
	for _, d := range b.h.domains {
		d.unplugged = d.unplugged || d.defined.Network == name
	}
	return nil
}

// MoveAway moves a volume's file out of the pool, and returns a function that moves it back.
func (b ByHand) MoveAway(name string) (putBack func()) {
	b.h.mu.Lock()
	defer b.h.mu.Unlock()
	moved := b.h.volumes[name]
	delete(b.h.volumes, name)
	return func() {
		b.h.mu.Lock()
		defer b.h.mu.Unlock()
		if moved != nil {
			b.h.volumes[name] = moved
		}
	}
}
