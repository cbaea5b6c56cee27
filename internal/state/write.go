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

// WriteFile replaces a file atomically. After a crash, the file has either the old or the new content.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	err := renameio.WriteFile(path, data, mode, renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
	if err == nil {
		err = syncPath(dir)
	}
	if err != nil {
		return wrapFileError("write "+path, err)
	}
	return nil
}

// BuildDir creates a directory atomically. build must create and fill the temporary directory dir, which is then synced
// and renamed to path.
func BuildDir(path string, build func(dir string) error) error {
	partial := path + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return wrapFileError("prepare "+path, err)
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
		return wrapFileError("save "+path, err)
	}
	return nil
}

// Exists reports whether a file exists. It returns an error if that cannot be checked.
func Exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// RequireSpace checks that there is space to write the record several more times. Call it before any destructive
// action.
func (p Paths) RequireSpace() error {
	const needed = 1 << 20
	probe := p.join("space-probe")
	// Use random data, because zeros take no space on a file system with compression.
	filler := make([]byte, needed)
	_, _ = rand.Read(filler) // never fails
	err := errors.Join(os.WriteFile(probe, filler, 0o600), os.RemoveAll(probe))
	if err != nil {
		return wrapFileError("write a 1 MiB test file to the state directory", err)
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

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
