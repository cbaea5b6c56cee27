package vm

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
)

// Bootable reports whether the first sector of a qcow2 volume, ignoring its backing files, has a partition table and
// boot code. A partition table is not enough: coreos-installer leaves an empty one while it works, and when it fails.
func (h *Hypervisor) Bootable(ctx context.Context, pool, name string) (bool, error) {
	return call(ctx, h, fmt.Sprintf("read volume %q in pool %q", name, pool), func(s *session) (bool, error) {
		handle, err := s.findVolume(pool, name)
		if handle == nil {
			return false, err
		}
		return bootable(func(offset uint64) (header, error) { return s.readSector(*handle, offset) })
	})
}

// bootable checks the guest's first sector, which it finds through the first entries of the qcow2 L1 and L2 tables.
func bootable(read func(offset uint64) (header, error)) (bool, error) {
	const (
		l1OffsetAt = 40
		offsetBits = 0x00ff_ffff_ffff_fe00
		allZeros   = 1
		compressed = 1 << 62
		codeSize   = 440
	)
	sector, err := read(0)
	if err != nil || !sector.isQcow2() {
		return false, err
	}
	entry := binary.BigEndian.Uint64(sector[l1OffsetAt:])
	for range 3 {
		if entry&compressed != 0 {
			// Guests never write compressed clusters, so someone has copied a complete image here.
			return true, nil
		}
		if entry&offsetBits == 0 || entry&allZeros != 0 {
			return false, nil
		}
		sector, err = read(entry & offsetBits)
		if err != nil {
			return false, err
		}
		entry = binary.BigEndian.Uint64(sector[:])
	}
	return sector[510] == 0x55 && sector[511] == 0xaa && slices.Max(sector[:codeSize]) != 0, nil
}
