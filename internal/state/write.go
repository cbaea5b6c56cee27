package state

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// WriteFile replaces a file so that a crash leaves the old content or the new, whole.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	err := renameio.WriteFile(path, data, mode, renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
	if err == nil {
		err = syncPath(dir)
	}
	if err != nil {
		return explain("write "+path, err)
	}
	return nil
}

// BuildDir has build fill a directory, which it must make, under another name. Only a
// whole, synced directory ever appears at path.
func BuildDir(path string, build func(dir string) error) error {
	partial := path + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return explain("prepare "+path, err)
	}
	if err := build(partial); err != nil {
		return err
	}
	err := filepath.WalkDir(partial, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncPath(name)
	})
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err == nil {
		err = syncPath(filepath.Dir(path))
	}
	if err != nil {
		return explain("store "+path, err)
	}
	return nil
}

// Exists tells a missing file from one that cannot be checked.
func Exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// RequireSpace proves that the record can be written several more times. Call it before anything destructive.
func (p Paths) RequireSpace() error {
	const needed = 1 << 20
	probe := p.join("space-probe")
	// Zeros would take no room on a file system that compresses.
	filler := make([]byte, needed)
	_, _ = rand.Read(filler) // never fails
	err := errors.Join(os.WriteFile(probe, filler, 0o600), os.RemoveAll(probe))
	if err != nil {
		return explain("check for free space in the state directory", err)
	}
	return nil
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
