package state

import (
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

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
