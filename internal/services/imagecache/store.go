package imagecache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// layout is the store's format version. Another version has another directory, which this one never touches.
//
//	registry-v1/            closed to all but its owner
//	registry-v1/objects/    open to all, so that a process which opened it as root can go on as nobody
//	    blobs-<namespace>-<sha256>, manifests-<namespace>-<sha256 or signature tag>
//	    release-<sha256>    the images that a release names
//	    <any of those>.partial, locked by the process that writes it
const (
	layout        = "registry-v1"
	partialSuffix = ".partial"
)

// Store is the directory of kept content. A file gets its name only once it is verified and on disk.
// A nil Store holds nothing and takes nothing.
type Store struct{ root *os.Root }

// Dir is the store's place in a cache directory.
func Dir(cacheDir string) string { return filepath.Join(cacheDir, layout, "objects") }

// Create opens a cache directory's store, and makes it if need be.
func Create(cacheDir string) (*Store, error) {
	dir := Dir(cacheDir)
	if _, err := os.Stat(cacheDir); errors.Is(err, fs.ErrNotExist) {
		// The downloads beside the store are public, whatever the umask.
		if err := errors.Join(os.MkdirAll(cacheDir, 0o755), os.Chmod(cacheDir, 0o755)); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o777); err != nil {
		return nil, err
	}
	return Open(cacheDir)
}

// Open opens a store that exists.
func Open(cacheDir string) (*Store, error) {
	root, err := os.OpenRoot(Dir(cacheDir))
	if err != nil {
		return nil, err
	}
	return &Store{root}, nil
}

// Inode identifies the directory that is open, which may have been deleted since. It is 0 for none.
func (s *Store) Inode() uint64 {
	if s == nil {
		return 0
	}
	info, err := s.root.Stat(".")
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Ino
}

// Close lets go of the directory.
func (s *Store) Close() {
	if s != nil {
		s.root.Close()
	}
}

func (s *Store) has(name string) bool {
	if s == nil {
		return false
	}
	_, err := s.root.Stat(name)
	return err == nil
}

// load reads a small file, which does not count as using it.
func (s *Store) load(name string) ([]byte, error) {
	if s == nil {
		return nil, fs.ErrNotExist
	}
	return s.root.ReadFile(name)
}

// use opens a file, and notes in its time that it was used.
func (s *Store) use(name string) (*os.File, error) {
	if s == nil {
		return nil, fs.ErrNotExist
	}
	file, err := s.root.Open(name)
	if err == nil {
		// Anyone who may write a file may set its time to now, but only its owner to a stated one.
		_ = unix.Futimes(int(file.Fd()), nil)
	}
	return file, err
}

// partial opens the unfinished file of a name. It may be written only under its lock.
func (s *Store) partial(name string) (*os.File, error) {
	if s == nil {
		return nil, errUnstored
	}
	file, err := s.root.OpenFile(name+partialSuffix, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, unstored(err)
	}
	_ = file.Chmod(0o666) // fails where another user made it, and has done this
	return file, nil
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

func unlock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }

// isNamed says whether an open file has this name now.
func (s *Store) isNamed(file *os.File, name string) bool {
	held, heldErr := file.Stat()
	named, err := s.root.Stat(name)
	return heldErr == nil && err == nil && os.SameFile(held, named)
}

// publish gives a locked, finished file its name.
func (s *Store) publish(file *os.File, name string) error {
	if err := file.Sync(); err != nil {
		return err
	}
	return s.root.Rename(name+partialSuffix, name)
}

// put stores a small file whole. If another process is storing it, that one's stands.
func (s *Store) put(name string, data []byte) error {
	file, err := s.partial(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if !tryLock(file) || !s.isNamed(file, name+partialSuffix) {
		return nil
	}
	if _, err = file.Write(data); err == nil {
		err = file.Truncate(int64(len(data)))
	}
	if err == nil {
		err = s.publish(file, name)
	}
	if err != nil {
		_ = s.root.Remove(name + partialSuffix)
		return unstored(err)
	}
	return nil
}

// remove deletes a file, unless it is being written.
func (s *Store) remove(name string) error {
	if s == nil {
		return nil
	}
	file, err := s.root.Open(name)
	if err == nil {
		defer file.Close()
		if !strings.HasSuffix(name, partialSuffix) || tryLock(file) && s.isNamed(file, name) {
			err = s.root.Remove(name)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func unstored(cause error) error { return fmt.Errorf("%w: %w", errUnstored, cause) }
