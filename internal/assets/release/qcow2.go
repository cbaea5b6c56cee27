package release

import (
	"encoding/binary"
	"io"
	"math"
)

const qcow2Magic = "QFI\xfb"

// qcow2Header is the start of an image, as QEMU's docs/interop/qcow2 lays it out.
type qcow2Header struct {
	Magic                        [4]byte
	Version                      uint32
	BackingOffset                uint64
	BackingSize, ClusterBits     uint32
	VirtualSize                  uint64
	Encryption, L1Size           uint32
	L1Offset, RefcountOffset     uint64
	RefcountClusters, Snapshots  uint32
	SnapshotOffset, Incompatible uint64
}

// inspectQCOW2 checks an image's header and returns its virtual size. It rejects an image that refers to another file,
// because QEMU would open that path on the hypervisor.
func inspectQCOW2(file io.ReaderAt, size int64) (int64, error) {
	const externalData = 1 << 2
	var h qcow2Header
	err := binary.Read(io.NewSectionReader(file, 0, size), binary.BigEndian, &h)
	switch {
	case err != nil, h.Version != 2 && h.Version != 3, h.VirtualSize == 0, h.VirtualSize > math.MaxInt64:
		return 0, badContentf("the image's qcow2 header is damaged")
	case h.BackingOffset != 0, h.Version == 3 && h.Incompatible&externalData != 0:
		return 0, badContentf("the image depends on a backing file or data file; flatten it with `qemu-img convert -O qcow2`")
	case h.Encryption != 0:
		return 0, badContentf("the image is encrypted")
	case h.L1Offset >= uint64(size), h.RefcountOffset >= uint64(size):
		return 0, badContentf("the image is truncated")
	}
	return int64(h.VirtualSize), nil
}
