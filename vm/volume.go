package vm

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/upikit/upikit/report"
)

// Volume is a thin qcow2 disk.
type Volume struct {
	// Name should end in .qcow2, by which AppArmor knows a disk in any directory.
	Name    string
	SizeGiB int
	// Backing is the path of the base volume beneath it, or "" for a blank disk.
	Backing string
}

// VolumeInfo describes a volume that a pool has.
type VolumeInfo struct{ Name, Path string }

func (v Volume) xml() (string, error) {
	if err := checkName("volume", v.Name); err != nil {
		return "", err
	}
	if v.SizeGiB < 1 {
		return "", invalidValue("volume %q needs a size, and has %d GiB", v.Name, v.SizeGiB)
	}
	def := volumeDefinition(v.Name, "qcow2", "0600", uint64(v.SizeGiB)<<30)
	def.Target.Compat = "1.1" // libvirt's default, 0.10, cannot discard from an overlay.
	if v.Backing != "" {
		def.BackingStore = &libvirtxml.StorageVolumeBackingStore{Path: v.Backing, Format: &libvirtxml.StorageVolumeTargetFormat{Type: "qcow2"}}
	}
	return def.Marshal()
}

func volumeDefinition(name, format, mode string, size uint64) *libvirtxml.StorageVolume {
	return &libvirtxml.StorageVolume{
		Name:       name,
		Capacity:   &libvirtxml.StorageVolumeSize{Unit: "bytes", Value: size},
		Allocation: &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Target: &libvirtxml.StorageVolumeTarget{
			Format:      &libvirtxml.StorageVolumeTargetFormat{Type: format},
			Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: mode},
		},
	}
}

// Volumes lists a pool's volumes by name. A missing pool has none; a stopped one is started.
func (h *Hypervisor) Volumes(ctx context.Context, pool string) ([]VolumeInfo, error) {
	return call(ctx, h, fmt.Sprintf("list the volumes of pool %q", pool), func(s *session) ([]VolumeInfo, error) {
		p, err := s.openPool(pool)
		if p == nil {
			return nil, err
		}
		handles, _, err := s.StoragePoolListAllVolumes(p.handle, 1, 0)
		if err != nil {
			return nil, err
		}
		var infos []VolumeInfo
		for _, handle := range handles {
			// In a directory pool a volume's key is its path.
			infos = append(infos, VolumeInfo{Name: handle.Name, Path: handle.Key})
		}
		slices.SortFunc(infos, func(a, b VolumeInfo) int { return cmp.Compare(a.Name, b.Name) })
		return infos, nil
	})
}

// EnsureVolume makes the volume and returns its path. One that exists keeps its
// data and its size; if it has another format or backing, the error wraps [ErrForeign].
func (h *Hypervisor) EnsureVolume(ctx context.Context, pool string, v Volume) (path string, err error) {
	return callWithTimeout(ctx, h, changeTimeout, fmt.Sprintf("make volume %q in pool %q", v.Name, pool), func(s *session) (string, error) {
		document, err := v.xml()
		if err != nil {
			return "", err
		}
		p, err := s.requirePool(pool)
		if err != nil {
			return "", err
		}
		handle, err := s.StorageVolLookupByName(p.handle, v.Name)
		if hasCode(err, libvirt.ErrNoStorageVol) {
			if err := s.checkBacking(v); err != nil {
				return "", err
			}
			handle, err = p.create(v.Name, document)
		}
		if err != nil {
			return "", err
		}
		return handle.Key, s.checkVolume(handle, v)
	})
}

// checkBacking refuses an overlay smaller than its base, which QEMU would cut short in silence.
func (s *session) checkBacking(v Volume) error {
	if v.Backing == "" {
		return nil
	}
	base, err := s.StorageVolLookupByPath(v.Backing)
	if err != nil {
		return err
	}
	header, err := s.readHeader(base)
	if err != nil {
		return err
	}
	if !header.isQcow2() {
		return report.Errorf(report.KindHost, "its base %s is not a complete qcow2 image", v.Backing).WithRemedy("run `upikit up` again, which uploads it")
	}
	if need := (header.virtualSize() + 1<<30 - 1) >> 30; uint64(v.SizeGiB) < need {
		return report.Errorf(report.KindConfig, "a disk of %d GiB cannot hold the boot image, which needs %d GiB", v.SizeGiB, need).
			WithRemedy("raise `disk` in lab.yaml to at least %dGi", need)
	}
	return nil
}

func (s *session) checkVolume(handle libvirt.StorageVol, want Volume) error {
	// This also waits for a volume that another caller is still making.
	header, err := s.readHeader(handle)
	if err != nil {
		return err
	}
	if !header.isQcow2() {
		return foreignVolume(handle, "is not a qcow2 image")
	}
	layer, err := s.readLayer(handle)
	if err != nil {
		return err
	}
	if layer.Backing != want.Backing {
		return foreignVolume(handle, fmt.Sprintf("is backed by %q, not %q", layer.Backing, want.Backing))
	}
	return nil
}

func foreignVolume(handle libvirt.StorageVol, why string) error {
	return report.Errorf(report.KindHost, "%w: %s %s", ErrForeign, handle.Key, why).
		WithRemedy("move that file away, or remove it if nothing needs it")
}

// PutFile stores size bytes, such as a node's Ignition config, as a raw volume of exactly
// those bytes that only root and the guest can read. It replaces one of that name.
func (h *Hypervisor) PutFile(ctx context.Context, pool, name string, data io.ReaderAt, size int64) (path string, err error) {
	return callWithTimeout(ctx, h, changeTimeout, fmt.Sprintf("store file %q in pool %q", name, pool), func(s *session) (string, error) {
		if size == 0 {
			return "", invalidValue("the file is empty")
		}
		document, err := rawXML(name, "0600", size)
		if err != nil {
			return "", err
		}
		p, err := s.requirePool(pool)
		if err != nil {
			return "", err
		}
		// An upload never shortens a file.
		if err := p.remove(name); err != nil {
			return "", err
		}
		handle, err := p.create(name, document)
		if err != nil {
			return "", err
		}
		for offset := int64(0); offset < size && err == nil; offset += uploadChunkSize {
			err = s.upload(handle, data, offset, min(uploadChunkSize, size-offset))
		}
		return handle.Key, err
	})
}

func rawXML(name, mode string, size int64) (string, error) {
	if err := checkName("volume", name); err != nil {
		return "", err
	}
	return volumeDefinition(name, "raw", mode, uint64(size)).Marshal()
}

// DeleteVolume removes a volume. It is fine if there is none, or no such pool.
func (h *Hypervisor) DeleteVolume(ctx context.Context, pool, name string) error {
	return h.do(ctx, fmt.Sprintf("delete volume %q from pool %q", name, pool), func(s *session) error {
		p, err := s.openPool(pool)
		if p == nil {
			return err
		}
		return p.remove(name)
	})
}

// findVolume returns nil if there is no such volume or pool, or with an error.
func (s *session) findVolume(pool, name string) (*libvirt.StorageVol, error) {
	p, err := s.openPool(pool)
	if p == nil {
		return nil, err
	}
	handle, err := s.StorageVolLookupByName(p.handle, name)
	if err != nil {
		return nil, ignoreCodes(err, libvirt.ErrNoStorageVol)
	}
	return &handle, nil
}

// create returns the volume of that name if another creator was quicker.
func (p *pool) create(name, document string) (libvirt.StorageVol, error) {
	handle, err := p.StorageVolCreateXML(p.handle, document, 0)
	if hasCode(err, libvirt.ErrStorageVolExist) {
		return p.StorageVolLookupByName(p.handle, name)
	}
	return handle, err
}

func (p *pool) remove(name string) error {
	handle, err := p.StorageVolLookupByName(p.handle, name)
	if err == nil {
		err = retryWhileBusy(func() error { return p.StorageVolDelete(handle, 0) })
	}
	return ignoreCodes(err, libvirt.ErrNoStorageVol)
}
