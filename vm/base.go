package vm

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

// uploadChunkSize limits how much data libvirt queues in memory when the disk is slow.
const uploadChunkSize = 64 << 20

// Base reports where a base volume is and whether its upload finished. The path is
// "" if there is no such volume or pool.
func (h *Hypervisor) Base(ctx context.Context, pool, name string) (path string, complete bool, err error) {
	type base struct {
		path     string
		complete bool
	}
	b, err := call(ctx, h, fmt.Sprintf("inspect volume %q in pool %q", name, pool), func(s *session) (base, error) {
		handle, err := s.findVolume(pool, name)
		if handle == nil {
			return base{}, err
		}
		header, err := s.readHeader(*handle)
		return base{handle.Key, header.isQcow2()}, err
	})
	return b.path, b.complete, err
}

// EnsureBase stores a qcow2 image as a read-only volume for overlays to share, unless the volume already exists. The
// header is written last, so an interrupted upload is not a valid image and is repeated. The name must identify the
// content, for example by a hash, so that concurrent callers write the same bytes and need no lock.
//
// progress may be nil. It is not called after EnsureBase has returned.
func (h *Hypervisor) EnsureBase(ctx context.Context, pool, name string, image io.ReaderAt, size int64, progress func(done int64)) (path string, err error) {
	// A cancelled upload may still be running after this function returns.
	var mu sync.Mutex
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		progress = nil
	}()
	advance := func(done int64) {
		mu.Lock()
		defer mu.Unlock()
		if progress != nil {
			progress(done)
		}
	}
	return callWithTimeout(ctx, h, changeTimeout, fmt.Sprintf("upload volume %q to pool %q", name, pool), func(s *session) (string, error) {
		var want header
		if _, err := image.ReadAt(want[:], 0); size > headerSize && err != nil {
			return "", fmt.Errorf("read the image: %w", err)
		}
		if size <= headerSize || !want.isQcow2() {
			return "", report.Errorf(report.KindConfig, "the image is not in qcow2 format").WithRemedy("convert it with `qemu-img convert -O qcow2`")
		}
		// The file is readable by everyone, so it does not matter that libvirt changes its owner when domains start and
		// stop.
		document, err := rawXML(name, "0444", size)
		if err != nil {
			return "", err
		}
		handle, err := s.createBase(pool, name, document)
		if err != nil {
			return "", err
		}
		if complete, err := s.checkBase(handle, want, size); complete || err != nil {
			return handle.Key, err
		}
		return handle.Key, s.uploadBase(handle, image, size, advance)
	})
}

// createBase creates an empty volume, or returns the one that exists.
func (s *session) createBase(pool, name, document string) (libvirt.StorageVol, error) {
	p, err := s.requirePool(pool)
	if err != nil {
		return libvirt.StorageVol{}, err
	}
	handle, err := p.create(name, document)
	if err != nil {
		// Another process may just have published a draft, which libvirt did not know yet.
		if published, _ := s.findVolume(pool, name); published != nil {
			return *published, nil
		}
	}
	return handle, err
}

// checkBase reports whether the volume contains the complete image. It returns an error unless the volume contains the
// expected image or an interrupted upload of it.
func (s *session) checkBase(handle libvirt.StorageVol, want header, size int64) (complete bool, err error) {
	have, err := s.readHeader(handle)
	if err != nil {
		return false, err
	}
	// Use the physical size, because the capacity becomes the virtual size once libvirt has probed the header.
	_, _, length, err := s.StorageVolGetInfoFlags(handle, uint32(libvirt.StorageVolGetPhysical))
	switch {
	case err != nil:
		return false, err
	case have == want && length == uint64(size):
		return true, nil
	case have == header{} && (length == uint64(size) || length == 0):
		return false, nil
	default:
		return false, foreignVolume(handle, "does not contain the expected image")
	}
}

func (s *session) uploadBase(handle libvirt.StorageVol, image io.ReaderAt, size int64, progress func(done int64)) error {
	file, err := s.openVolumeFile(handle)
	if err != nil {
		return err
	}
	if file != nil {
		defer file.Close()
	}
	for offset := int64(headerSize); offset < size; offset += uploadChunkSize {
		progress(offset - headerSize)
		if err := s.upload(handle, image, offset, min(uploadChunkSize, size-offset)); err != nil {
			return err
		}
		if file != nil {
			// Start writing this chunk to disk while the next one is sent.
			_ = unix.SyncFileRange(int(file.Fd()), offset, uploadChunkSize, unix.SYNC_FILE_RANGE_WRITE)
		}
	}
	// Sync first, so that a power failure cannot leave the header on disk without the data.
	if file != nil {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	if err := s.upload(handle, image, 0, headerSize); err != nil {
		return err
	}
	progress(size)
	return nil
}

// openVolumeFile opens a volume's file directly, because libvirt has no call to sync it. It returns nil if the file is
// remote, missing or not readable.
func (s *session) openVolumeFile(handle libvirt.StorageVol) (*os.File, error) {
	if !s.local {
		return nil, nil
	}
	file, err := os.Open(handle.Key)
	if isMissingOrDenied(err) {
		return nil, nil
	}
	return file, err
}
