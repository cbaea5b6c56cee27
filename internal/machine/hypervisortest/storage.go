package hypervisortest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/vm"
)

type volume struct {
	sizeGiB int
	// backing is the path in the file's header.
	backing string
	blocks  map[int]byte
	// raw is set for a file that is not a qcow2 image, and data is its content.
	raw  bool
	data []byte
	// image is set for complete saved memory.
	image    *memoryImage
	modified time.Time
}

func poolPath(name string) string { return path.Join(PoolDir, name) }

func (h *host) volumeAt(file string) *volume { return h.volumes[path.Base(file)] }

// chain lists a file and its backing files, as recorded in their headers.
func (h *host) chain(file string) []string {
	var files []string
	for file != "" {
		files = append(files, file)
		if h.volumeAt(file) == nil {
			break
		}
		file = h.volumeAt(file).backing
	}
	return files
}

// flatten returns the blocks that are read through a chain of files.
func (h *host) flatten(files []string) (map[int]byte, error) {
	blocks := map[int]byte{}
	for _, file := range slices.Backward(files) {
		if h.volumeAt(file) == nil {
			return nil, failure("Cannot access storage file %q: No such file or directory", file)
		}
		maps.Copy(blocks, h.volumeAt(file).blocks)
	}
	return blocks, nil
}

// requireUnlocked simulates QEMU's image locking: a file that is open for writing has one user, and a file that is open
// for reading has no writer.
func (h *host) requireUnlocked(files []string) error {
	for _, d := range h.domains {
		if d.running == nil {
			continue
		}
		for _, disk := range d.running.Disks {
			if slices.Contains(files, disk.Path) || slices.Contains(disk.Backing, files[0]) {
				return failure("Failed to get a lock on %s", files[0])
			}
		}
	}
	return nil
}

type storageDriver struct{ h *host }

func (storageDriver) Pools(context.Context) ([]string, error) { return []string{"default"}, nil }

func (s storageDriver) EnsurePool(ctx context.Context, _ string) error {
	return s.h.do(ctx, "EnsurePool", func() error { return nil })
}

func (s storageDriver) Layers(ctx context.Context, _, prefix string) ([]vm.Layer, error) {
	return query(ctx, s.h, "Layers", func() (layers []vm.Layer, _ error) {
		for _, name := range slices.Sorted(maps.Keys(s.h.volumes)) {
			if v := s.h.volumes[name]; strings.HasPrefix(name, prefix) {
				info := vm.VolumeInfo{Name: name, Path: poolPath(name)}
				size := int64(1+len(v.blocks)) * BlockSize
				layers = append(layers, vm.Layer{VolumeInfo: info, Backing: v.backing, SizeGiB: v.sizeGiB, Bytes: size, FileBytes: size, Modified: v.modified})
			}
		}
		return layers, nil
	})
}

func (s storageDriver) Base(ctx context.Context, _, name string) (file string, complete bool, err error) {
	v, err := query(ctx, s.h, "Base", func() (*volume, error) { return s.h.volumes[name], nil })
	if v == nil {
		return "", false, err
	}
	return poolPath(name), !v.raw, nil
}

func (s storageDriver) EnsureBase(ctx context.Context, _, name string, _ io.ReaderAt, _ int64, _ func(int64)) (string, error) {
	return query(ctx, s.h, "EnsureBase", func() (string, error) {
		if s.h.volumes[name] == nil {
			s.h.volumes[name] = &volume{sizeGiB: 1, blocks: map[int]byte{}}
		}
		return poolPath(name), nil
	})
}

func (s storageDriver) EnsureVolume(ctx context.Context, _ string, want vm.Volume) (string, error) {
	return query(ctx, s.h, "EnsureVolume", func() (string, error) {
		switch have := s.h.volumes[want.Name]; {
		case have != nil && (have.raw || have.backing != want.Backing):
			return "", vm.ErrForeign
		case have == nil && want.Backing != "" && s.h.volumeAt(want.Backing) == nil:
			return "", failure("no storage vol with matching path %q", want.Backing)
		case have == nil:
			s.h.volumes[want.Name] = s.h.touch(&volume{sizeGiB: want.SizeGiB, backing: want.Backing, blocks: map[int]byte{}})
		}
		return poolPath(want.Name), nil
	})
}

func (s storageDriver) PutFile(ctx context.Context, _, name string, source io.ReaderAt, size int64) (string, error) {
	return query(ctx, s.h, "PutFile", func() (string, error) {
		if size == 0 {
			return "", failure("the file is empty")
		}
		data, err := io.ReadAll(io.NewSectionReader(source, 0, size))
		s.h.volumes[name] = &volume{raw: true, data: data}
		return poolPath(name), err
	})
}

func (s storageDriver) ReadFile(ctx context.Context, _, name string) ([]byte, error) {
	return query(ctx, s.h, "ReadFile", func() ([]byte, error) {
		if s.h.volumes[name] == nil {
			return nil, failure("no storage vol with matching name %q", name)
		}
		return slices.Clone(s.h.volumes[name].data), nil
	})
}

// Bootable treats block 0 as the boot sector.
func (s storageDriver) Bootable(ctx context.Context, _, name string) (bool, error) {
	return query(ctx, s.h, "Bootable", func() (bool, error) { return s.h.volumes[name] != nil && s.h.volumes[name].blocks[0] != 0, nil })
}

func (s storageDriver) ReadSector(ctx context.Context, _, name string, number uint32) ([512]byte, error) {
	return query(ctx, s.h, "ReadSector", func() (sector [512]byte, _ error) {
		if v := s.h.volumes[name]; v != nil {
			value := v.blocks[int(number)*len(sector)/BlockSize]
			copy(sector[:], bytes.Repeat([]byte{value}, len(sector)))
		}
		return sector, nil
	})
}

func (s storageDriver) IsEmptyLayer(ctx context.Context, _, name string) (bool, error) {
	return query(ctx, s.h, "IsEmptyLayer", func() (bool, error) {
		v := s.h.volumes[name]
		return v != nil && !v.raw && len(v.blocks) == 0, nil
	})
}

// DeleteVolume deletes the volume even if it is in use, as libvirt does.
func (s storageDriver) DeleteVolume(ctx context.Context, _, name string) error {
	return s.h.do(ctx, "DeleteVolume", func() error {
		delete(s.h.volumes, name)
		return nil
	})
}

func (s storageDriver) Usage(ctx context.Context) (usage vm.Usage, err error) {
	layers, err := s.Layers(ctx, "", "")
	for _, layer := range layers {
		usage.Volumes = append(usage.Volumes, vm.PoolVolume{VolumeInfo: layer.VolumeInfo, Pool: "default", Bytes: layer.Bytes})
	}
	return usage, err
}

func (s storageDriver) UsersOf(ctx context.Context, paths []string) (map[string][]vm.User, error) {
	return query(ctx, s.h, "UsersOf", func() (map[string][]vm.User, error) {
		users := map[string][]vm.User{}
		note := func(user vm.User, files []string) {
			for _, file := range files {
				if slices.Contains(paths, file) && !slices.Contains(users[file], user) {
					users[file] = append(users[file], user)
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.h.volumes)) {
			note(vm.User{Name: name}, s.h.chain(s.h.volumes[name].backing))
		}
		for _, name := range slices.Sorted(maps.Keys(s.h.domains)) {
			for _, device := range s.h.domains[name].devices() {
				note(vm.User{Name: name, IsDomain: true}, s.h.chain(device.Source))
			}
			note(vm.User{Name: name, IsDomain: true}, []string{s.h.domains[name].defined.NVRAM})
			for _, disk := range s.h.domains[name].defined.Disks {
				note(vm.User{Name: name, IsDomain: true}, disk.Backing)
			}
		}
		return users, nil
	})
}

// runningDisk finds a disk of a running domain, whose chain a block job may then change.
func (s storageDriver) runningDisk(name string, owner vm.Owner, target string) (*domain, int, error) {
	d, err := s.h.ownDomain(name, owner)
	if d == nil || d.running == nil {
		return nil, 0, cmp.Or(err, failure("domain %s is not running", name))
	}
	for i := range d.running.Disks {
		if vm.DiskTarget(i) == target {
			return d, i, nil
		}
	}
	return nil, 0, failure("domain %s has no disk %s", name, target)
}

func (s storageDriver) PullLayers(ctx context.Context, name string, owner vm.Owner, target, base string) error {
	return s.h.do(ctx, "PullLayers", func() error {
		d, i, err := s.runningDisk(name, owner, target)
		if err != nil {
			return err
		}
		rest, err := s.pull(d.running.Disks[i], base)
		if err == nil {
			d.setBacking(i, rest)
		}
		return err
	})
}

func (s storageDriver) PullLayersOffline(ctx context.Context, _ string, disk vm.Disk, base string) error {
	return s.h.do(ctx, "PullLayersOffline", func() error {
		if err := s.h.requireUnlocked(append([]string{disk.Path}, disk.Backing...)); err != nil {
			return err
		}
		_, err := s.pull(disk, base)
		return err
	})
}

// pull merges the layers above base into the disk's top layer, and returns the remaining backing files.
func (s storageDriver) pull(disk vm.Disk, base string) ([]string, error) {
	end := slices.Index(disk.Backing, base)
	if base == "" {
		end = len(disk.Backing)
	}
	if end < 0 {
		return nil, failure("could not find image %q in the chain", base)
	}
	blocks, err := s.h.flatten(append([]string{disk.Path}, disk.Backing[:end]...))
	if err != nil {
		return nil, err
	}
	s.h.touch(s.h.volumeAt(disk.Path)).blocks = blocks
	s.h.volumeAt(disk.Path).backing = base
	return disk.Backing[end:], nil
}

// CommitLayers runs as two calls, so that a test can interrupt it after it has changed the lower layer.
func (s storageDriver) CommitLayers(ctx context.Context, name string, owner vm.Owner, target, upper, lower string) error {
	if err := s.h.do(ctx, "CommitLayers", func() error { return s.commit(name, owner, target, upper, lower, false) }); err != nil {
		return err
	}
	return s.h.do(ctx, "CommitLayers", func() error { return s.commit(name, owner, target, upper, lower, true) })
}

func (s storageDriver) commit(name string, owner vm.Owner, target, upper, lower string, finish bool) error {
	d, i, err := s.runningDisk(name, owner, target)
	if err != nil {
		return err
	}
	files := append([]string{d.running.Disks[i].Path}, d.running.Disks[i].Backing...)
	from := slices.Index(files, upper)
	to := slices.Index(files, lower)
	if from < 0 {
		return nil
	}
	if from == 0 || to <= from {
		return failure("could not find image %q beneath %q", lower, upper)
	}
	blocks, err := s.h.flatten(files[from:to])
	if err != nil {
		return err
	}
	for block, value := range blocks {
		if finish || block%2 == 1 {
			s.h.touch(s.h.volumeAt(lower)).blocks[block] = value
		}
	}
	if finish {
		s.h.touch(s.h.volumeAt(files[from-1])).backing = lower
		d.setBacking(i, slices.Concat(files[1:from], files[to:]))
	}
	return nil
}
