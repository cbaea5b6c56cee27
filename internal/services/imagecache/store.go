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
//	registry-v1/            accessible only to its owner
//	registry-v1/objects/    world-writable, so that a process that opened it as root can still use it as nobody
//	    blobs-<namespace>-<sha256>, manifests-<namespace>-<sha256 or signature tag>
//	    release-<sha256>    the images that a release references
//	    <any of those>.partial, locked by the process that writes it
const (
	layout        = "registry-v1"
	partialSuffix = ".partial"
)

// Store is the directory of cached content. A file gets its final name only after it is verified and synced to
// disk. A nil Store is empty and stores nothing.
type Store struct{ root *os.Root }

// Dir returns the path of the store in a cache directory.
func Dir(cacheDir string) string { return filepath.Join(cacheDir, layout, "objects") }

// Create opens a cache directory's store, and creates it if necessary.
func Create(cacheDir string) (*Store, error) {
	dir := Dir(cacheDir)
	if _, err := os.Stat(cacheDir); errors.Is(err, fs.ErrNotExist) {
		// The downloads next to the store must be world-readable, regardless of the umask.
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

// Inode identifies the directory that is open, which may have been deleted since. It returns 0 for a nil Store.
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

// Close closes the directory.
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

// load reads a small file without marking it as recently used.
func (s *Store) load(name string) ([]byte, error) {
	if s == nil {
		return nil, fs.ErrNotExist
	}
	return s.root.ReadFile(name)
}

// openAndTouch opens a file, and updates its modification time to mark it as recently used.
func (s *Store) openAndTouch(name string) (*os.File, error) {
	if s == nil {
		return nil, fs.ErrNotExist
	}
	file, err := s.root.Open(name)
	if err == nil {
		// Pass nil: anyone who can write a file may set its time to now, but only its owner may set a specific
		// time.
		_ = unix.Futimes(int(file.Fd()), nil)
	}
	return file, err
}

// openPartial opens or creates the partial file for a name. The caller must lock the file before writing to it.
func (s *Store) openPartial(name string) (*os.File, error) {
	if s == nil {
		return nil, errNotStored
	}
	file, err := s.root.OpenFile(name+partialSuffix, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, notStoredError(err)
	}
	_ = file.Chmod(0o666) // This fails if another user created the file, but then the mode is already set.
	return file, nil
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

func unlock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }

// hasName reports whether an open file currently has the given name.
func (s *Store) hasName(file *os.File, name string) bool {
	held, heldErr := file.Stat()
	named, err := s.root.Stat(name)
	return heldErr == nil && err == nil && os.SameFile(held, named)
}

// publish renames a locked, complete partial file to its final name.
func (s *Store) publish(file *os.File, name string) error {
	if err := file.Sync(); err != nil {
		return err
	}
	return s.root.Rename(name+partialSuffix, name)
}

// put stores a small file atomically. It does nothing if another process is storing the same file.
func (s *Store) put(name string, data []byte) error {
	file, err := s.openPartial(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if !tryLock(file) || !s.hasName(file, name+partialSuffix) {
		return nil
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Truncate(int64(len(data)))
	}
	if err == nil {
		err = s.publish(file, name)
	}
	if err != nil {
		_ = s.root.Remove(name + partialSuffix)
		return notStoredError(err)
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
		if !strings.HasSuffix(name, partialSuffix) || (tryLock(file) && s.hasName(file, name)) {
			err = s.root.Remove(name)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func notStoredError(cause error) error { return fmt.Errorf("%w: %w", errNotStored, cause) }
