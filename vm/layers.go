package vm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Layer is a volume, with the information from its header.
type Layer struct {
	VolumeInfo
	// Backing is the path of its backing file, or "" if it has none.
	Backing string
	// SizeGiB is the size that a guest sees, and Bytes is the disk space that the file uses.
	SizeGiB int
	Bytes   int64
	// FileBytes is the length of the file, and Modified is when it was last written to.
	FileBytes int64
	Modified  time.Time
}

// Layers describes the volumes of a pool whose names begin with prefix, sorted by name. A missing pool has no volumes.
func (h *Hypervisor) Layers(ctx context.Context, pool, prefix string) ([]Layer, error) {
	return call(ctx, h, fmt.Sprintf("read the volumes of pool %q", pool), func(s *session) ([]Layer, error) {
		p, err := s.openPool(pool)
		if p == nil {
			return nil, err
		}
		handles, _, err := s.StoragePoolListAllVolumes(p.handle, 1, 0)
		if err != nil {
			return nil, err
		}
		var layers []Layer
		for _, handle := range handles {
			if !strings.HasPrefix(handle.Name, prefix) {
				continue
			}
			layer, err := s.readLayer(handle)
			if hasCode(err, libvirt.ErrNoStorageVol) {
				continue
			}
			if err != nil {
				return nil, err
			}
			layers = append(layers, layer)
		}
		slices.SortFunc(layers, func(a, b Layer) int { return cmp.Compare(a.Name, b.Name) })
		return layers, nil
	})
}

func (s *session) readLayer(handle libvirt.StorageVol) (Layer, error) {
	document, err := s.StorageVolGetXMLDesc(handle, 0)
	if err != nil {
		return Layer{}, err
	}
	var def libvirtxml.StorageVolume
	if err := def.Unmarshal(document); err != nil {
		return Layer{}, err
	}
	layer := Layer{VolumeInfo: VolumeInfo{Name: handle.Name, Path: handle.Key}}
	if def.BackingStore != nil {
		layer.Backing = def.BackingStore.Path
	}
	if def.Capacity != nil {
		layer.SizeGiB = int(def.Capacity.Value >> 30)
	}
	if def.Allocation != nil {
		layer.Bytes = int64(def.Allocation.Value)
	}
	if def.Physical != nil {
		layer.FileBytes = int64(def.Physical.Value)
	}
	if def.Target != nil && def.Target.Timestamps != nil {
		// libvirt gives the seconds since 1970, with up to nine decimals.
		sinceEpoch, _ := time.ParseDuration(def.Target.Timestamps.Mtime + "s") // A time that cannot be read stays zero.
		layer.Modified = time.Unix(0, int64(sinceEpoch)).UTC()
	}
	return layer, nil
}
