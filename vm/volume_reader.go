package vm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
)

// VolumeReader reads the content of volumes.
type VolumeReader struct{ h *Hypervisor }

// NewVolumeReader returns a reader that uses the connections of h.
func NewVolumeReader(h *Hypervisor) VolumeReader { return VolumeReader{h} }

// ReadFile returns the bytes of a small volume, whatever its format. It fails if the volume is missing, or larger than
// 128 MiB.
func (r VolumeReader) ReadFile(ctx context.Context, pool, name string) ([]byte, error) {
	return call(ctx, r.h, fmt.Sprintf("read volume %q in pool %q", name, pool), func(s *session) ([]byte, error) {
		p, err := s.requirePool(pool)
		if err != nil {
			return nil, err
		}
		return p.readFile(name)
	})
}

func (p *pool) readFile(name string) ([]byte, error) {
	const limit = 128 << 20
	handle, err := p.StorageVolLookupByName(p.handle, name)
	if err != nil {
		return nil, err
	}
	data, err := p.download(handle, 0, limit+1)
	if len(data) > limit {
		return nil, fmt.Errorf("the file is larger than %d MiB", limit>>20)
	}
	return data, err
}

// ReadSector returns the 512 bytes that a guest has written to one sector of a qcow2 volume. It ignores the backing
// files. A sector that was never written, or that of a missing volume, contains zeros.
func (r VolumeReader) ReadSector(ctx context.Context, pool, name string, number uint32) ([512]byte, error) {
	return call(ctx, r.h, fmt.Sprintf("read volume %q in pool %q", name, pool), func(s *session) ([512]byte, error) {
		handle, err := s.findVolume(pool, name)
		if handle == nil {
			return header{}, err
		}
		return guestSector(func(offset uint64) (header, error) { return s.readSector(*handle, offset) }, number)
	})
}

// IsEmptyLayer reports whether nothing was ever written to a qcow2 volume, not even zeros.
func (r VolumeReader) IsEmptyLayer(ctx context.Context, pool, name string) (bool, error) {
	return call(ctx, r.h, fmt.Sprintf("read volume %q in pool %q", name, pool), func(s *session) (bool, error) {
		handle, err := s.findVolume(pool, name)
		if handle == nil {
			return false, err
		}
		first, err := s.readHeader(*handle)
		if err != nil || !first.isQcow2() {
			return false, err
		}
		// The first write to any part of the disk adds an entry to the L1 table. QEMU limits that table to 32 MiB.
		const l1EntriesAt, longestTable = 36, 32 << 20
		length := uint64(binary.BigEndian.Uint32(first[l1EntriesAt:])) * entrySize
		if length == 0 || length > longestTable {
			return false, nil
		}
		table, err := s.download(*handle, binary.BigEndian.Uint64(first[l1OffsetAt:]), length)
		return err == nil && bytes.Equal(table, make([]byte, length)), err
	})
}

// l1OffsetAt is where a qcow2 header has the position of the L1 table, and entrySize is the size of a table's entries.
const (
	l1OffsetAt = 40
	entrySize  = 8
)

var errCompressed = errors.New("the sector is compressed")

// guestSector finds a sector through the L1 and L2 tables of a qcow2 file.
func guestSector(read func(offset uint64) (header, error), number uint32) (header, error) {
	const (
		clusterBitsAt = 20
		offsetBits    = 0x00ff_ffff_ffff_fe00
		allZeros      = 1
		compressed    = 1 << 62
	)
	first, err := read(0)
	position := uint64(number) * headerSize
	if err != nil || !first.isQcow2() || position >= first.virtualSize() {
		return header{}, err
	}
	clusterBits := binary.BigEndian.Uint32(first[clusterBitsAt:])
	if clusterBits < 9 || clusterBits > 21 {
		return header{}, errors.New("the qcow2 header has an invalid cluster size")
	}
	clusterSize := uint64(1) << clusterBits
	cluster := position / clusterSize
	entriesPerTable := clusterSize / entrySize
	offset := binary.BigEndian.Uint64(first[l1OffsetAt:])
	for _, index := range []uint64{cluster / entriesPerTable, cluster % entriesPerTable} {
		table, err := read(offset + index*entrySize)
		if err != nil {
			return header{}, err
		}
		entry := binary.BigEndian.Uint64(table[:])
		if entry&compressed != 0 {
			return header{}, errCompressed
		}
		offset = entry & offsetBits
		if offset == 0 || entry&allZeros != 0 {
			return header{}, nil
		}
	}
	return read(offset + position%clusterSize)
}
