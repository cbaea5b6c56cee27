package imagecache

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The nodes' thin-provisioned disks often grow on the same file system, so the store leaves a tenth of it free, up
// to maxReservedBytes.
const maxReservedBytes = 20 << 30

var (
	errOverLimit = errors.New("the image cache's size limit would be exceeded")
	errDiskFull  = errors.New("the cache's disk is nearly full")
)

func (s *Store) files() ([]fs.FileInfo, error) {
	if s == nil {
		return nil, nil
	}
	entries, err := fs.ReadDir(s.root.FS(), ".")
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := s.root.Lstat(entry.Name()); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	return files, err
}

// evict deletes the least recently used blobs until the store has space for the given number of additional bytes.
// It never deletes manifests, which are small and link blobs to their release. Only pruning deletes those.
func (s *Store) evict(more, limit int64) error {
	if more > limit {
		return errOverLimit
	}
	files, err := s.files()
	if err != nil {
		return err
	}
	excess := more - limit
	for _, file := range files {
		excess += file.Size()
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(a.ModTime().Compare(b.ModTime()), cmp.Compare(a.Name(), b.Name()))
	})
	for _, file := range files {
		if excess > 0 && strings.HasPrefix(file.Name(), string(blobs)) && s.remove(file.Name()) == nil && !s.has(file.Name()) {
			excess -= file.Size()
		}
	}
	if excess > 0 {
		return errOverLimit
	}
	return s.checkDisk(more)
}

func (s *Store) checkDisk(more int64) error {
	dir, err := s.root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(dir.Fd()), &disk); err != nil {
		return err
	}
	free := int64(disk.Bavail) * disk.Bsize
	total := int64(disk.Blocks) * disk.Bsize
	if total > 0 && free-more < min(total/10, maxReservedBytes) {
		return errDiskFull
	}
	return nil
}
