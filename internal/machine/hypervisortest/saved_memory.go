package hypervisortest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/upikit/upikit/vm"
)

// guestMemory is what a guest knows: a value of its own, and the blocks that it expects on each disk.
type guestMemory struct {
	value string
	// expected is nil once the guest has run. Until then, it has the blocks of each disk at the save.
	expected []map[int]byte
}

// memoryImage is the content of a volume with saved memory.
type memoryImage struct {
	guestMemory
	uuid       string
	domain     vm.Domain
	nvram, tpm []byte
	// corrupt is set if only a load shows that the image is damaged.
	corrupt bool
}

// touch gives a volume the next modification time.
func (h *host) touch(v *volume) *volume {
	h.clock = h.clock.Add(time.Millisecond)
	v.modified = h.clock
	return v
}

// unpause lets a guest run. It notes a guest whose disks differ from what its loaded memory expects.
func (h *host) unpause(d *domain) {
	d.paused = false
	if d.running == nil {
		return
	}
	for i, want := range d.memory.expected {
		disk := d.running.Disks[i]
		if got, err := h.flatten(append([]string{disk.Path}, disk.Backing...)); err != nil || !maps.Equal(got, want) {
			h.corruptions = append(h.corruptions, fmt.Sprintf("%s expects %v in %s, which contains %v", d.defined.Name, want, disk.Path, got))
		}
	}
	d.memory.expected = nil
}

type memoryDriver struct{ h *host }

func (r memoryDriver) MemoryPlatform(ctx context.Context) (vm.MemoryPlatform, error) {
	return query(ctx, r.h, "MemoryPlatform", func() (vm.MemoryPlatform, error) { return r.h.Platform, nil })
}

// SaveMemory runs as two calls, so that a test can interrupt it while the file is incomplete.
func (r memoryDriver) SaveMemory(ctx context.Context, name string, owner vm.Owner, _, file string) error {
	for _, finish := range []bool{false, true} {
		if err := r.h.do(ctx, "SaveMemory", func() error { return r.save(name, owner, file, finish) }); err != nil {
			return err
		}
	}
	return nil
}

func (r memoryDriver) save(name string, owner vm.Owner, file string, finish bool) error {
	d, err := r.h.ownDomain(name, owner)
	if d == nil || d.running == nil {
		return cmp.Or(err, failure("the domain is not running"))
	}
	if len(d.running.HostDevices) > 0 {
		return failure("cannot migrate a domain with <hostdev mode='subsystem' type='pci'>")
	}
	saved := r.h.touch(&volume{raw: true, data: []byte("memory")})
	r.h.volumes[file] = saved
	if !finish {
		return nil
	}
	image := &memoryImage{guestMemory: d.memory, uuid: d.uuid, domain: *d.running, tpm: r.h.tpms[d.uuid]}
	if nvram := r.h.volumeAt(d.running.NVRAM); nvram != nil {
		image.nvram = nvram.data
	}
	for _, disk := range d.running.Disks[len(image.expected):] {
		blocks, err := r.h.flatten(append([]string{disk.Path}, disk.Backing...))
		if err != nil {
			return err
		}
		image.expected = append(image.expected, blocks)
	}
	saved.image = image
	d.running = nil
	return nil
}

func (r memoryDriver) image(file string) (*memoryImage, error) {
	if v := r.h.volumes[file]; v != nil && v.image != nil {
		return v.image, nil
	}
	return nil, fmt.Errorf("%w: the volume is missing or incomplete", vm.ErrUnusableMemory)
}

// LoadMemory accepts any content of the disks, as QEMU does.
func (r memoryDriver) LoadMemory(ctx context.Context, name string, owner vm.Owner, _, file string, disks []vm.Disk) error {
	return r.h.do(ctx, "LoadMemory", func() error {
		d, err := r.h.ownDomain(name, owner)
		if d == nil || d.running != nil {
			return cmp.Or(err, failure("the domain must be defined and off"))
		}
		image, err := r.image(file)
		if err != nil {
			return err
		}
		as := image.domain
		if image.corrupt || image.uuid != d.uuid || len(disks) < len(as.Disks) {
			return fmt.Errorf("%w: load of migration failed", vm.ErrUnusableMemory)
		}
		as.Disks = slices.Clone(disks[:len(as.Disks)])
		if err := r.h.start(d, as); err != nil {
			return err
		}
		// The image includes the NVRAM and the TPM state, and QEMU writes both back to their files.
		if as.NVRAM != "" {
			r.h.volumes[path.Base(as.NVRAM)].data = image.nvram
		}
		if as.TPM {
			r.h.tpms[d.uuid] = image.tpm
		}
		d.memory = image.guestMemory
		d.paused = true
		return nil
	})
}

func (r memoryDriver) CheckMemory(ctx context.Context, _, file string) error {
	return r.h.do(ctx, "CheckMemory", func() error {
		_, err := r.image(file)
		return err
	})
}

func (r memoryDriver) AwaitMemory(ctx context.Context, _ string, _ vm.Owner) error {
	return r.h.do(ctx, "AwaitMemory", func() error { return nil })
}

// Remember stores a value in the memory of a running guest.
func (b ByHand) Remember(name, value string) error {
	return b.withDomain(name, func(d *domain) error {
		if d.running == nil || d.paused {
			return failure("%s is not running", name)
		}
		d.memory.value = value
		return nil
	})
}

// Recall returns the value in the memory of a running guest. It is "" after a boot.
func (b ByHand) Recall(name string) (value string, err error) {
	err = b.withDomain(name, func(d *domain) error {
		if d.running == nil || d.paused {
			return failure("%s is not running", name)
		}
		value = d.memory.value
		return nil
	})
	return value, err
}

// Corruptions describes each time that a guest ran with saved memory on a disk that had changed.
func (b ByHand) Corruptions() []string {
	b.h.mu.Lock()
	defer b.h.mu.Unlock()
	return slices.Clone(b.h.corruptions)
}

// withVolume runs a change under the lock.
func (b ByHand) withVolume(name string, change func(*volume) error) error {
	b.h.mu.Lock()
	defer b.h.mu.Unlock()
	if b.h.volumes[name] == nil {
		return failure("there is no volume %s", name)
	}
	return change(b.h.volumes[name])
}

// WriteOffline writes a block of a volume that no domain has open, as guestfish would.
func (b ByHand) WriteOffline(name string, block int, value byte) error {
	return b.withVolume(name, func(v *volume) error {
		if err := b.h.requireUnlocked([]string{poolPath(name)}); err != nil {
			return err
		}
		b.h.touch(v).blocks[block] = value
		return nil
	})
}

// Damage damages a volume with saved memory. If unseen is set, its size and its modification time stay the same.
func (b ByHand) Damage(name string, unseen bool) error {
	return b.withVolume(name, func(v *volume) error {
		if v.image != nil {
			v.image.corrupt = true
		}
		if !unseen {
			b.h.touch(v)
		}
		return nil
	})
}
