package hypervisortest

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/upikit/upikit/vm"
)

// BlockSize is the size of one numbered block of a disk. All of its bytes have one value.
const BlockSize = 64 << 10

// Person is what guests, and someone with virsh, do behind upikit's back.
type Person interface {
	// Write writes a block of a running domain's disk, as its guest would.
	Write(domain, target string, block int, value byte) error
	// Read reads a block through a volume and the files beneath it.
	Read(volume string, block int) (byte, error)
	// UUID is a domain's.
	UUID(domain string) string
	// Attach adds a disk or an interface to a domain's definition.
	Attach(domain string, device vm.Device) error
	// Snapshot is `virsh snapshot-create-as --disk-only`.
	Snapshot(domain, name string) error
	// Clone is virt-clone: the new domain has the old one's metadata, and a flat copy of each disk.
	// Its XML still lists the old layers beneath the copy, so it cannot start without them.
	Clone(domain, name string) error
	// StopNetwork is `virsh net-destroy`.
	StopNetwork(name string) error
}

// ByHand is the Person of a Memory.
type ByHand struct{ h *host }

// ByHand returns the way to change the hypervisor as a person would. Its calls are never intercepted.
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
			return cmp.Or(err, failure("%s is gone", disk.Path))
		}
		b.h.volumeAt(disk.Path).blocks[block] = value
		return nil
	})
}

func (d *domain) runningDisk(target string) (vm.Disk, error) {
	for i := 0; d.running != nil && i < len(d.running.Disks); i++ {
		if vm.DiskTarget(i) == target {
			return d.running.Disks[i], nil
		}
	}
	return vm.Disk{}, failure("%s does not run with a disk %s", d.defined.Name, target)
}

// GuestView gives all that a running guest reads from a disk. QEMU follows the domain's XML, not the files' headers.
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

// Blocks gives all that is read through a volume and the files beneath it.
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

// UUID implements [Person]. It is "" for no domain.
func (b ByHand) UUID(name string) (uuid string) {
	_ = b.withDomain(name, func(d *domain) error {
		uuid = strconv.Itoa(d.uuid)
		return nil
	})
	return uuid
}

// Attach implements [Person].
func (b ByHand) Attach(name string, device vm.Device) error {
	return b.withDomain(name, func(d *domain) error {
		if slices.ContainsFunc(d.devices(), func(have vm.Device) bool { return have.ID == device.ID }) {
			return failure("%s has %s already", name, device.ID)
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
				return failure("%s is gone", disk.Path)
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

// ForgetSnapshots is `virsh snapshot-delete --metadata` for each of a domain's snapshots.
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
		b.h.lastUUID++
		b.h.domains[clone] = &domain{uuid: b.h.lastUUID, defined: def}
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

// MoveAway takes a volume's file out of the pool, and returns the function that puts it back.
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
