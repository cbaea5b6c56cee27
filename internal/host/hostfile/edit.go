package hostfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const lockTimeout = 30 * time.Second

// Edit rewrites a text file that other programs also write. It follows symbolic links, and keeps the owner, mode
// and labels.
func Edit(ctx context.Context, path string, owner Owner, change func(string) string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	// Lock the directory, because the file itself is replaced and cannot serve as a lock between two clusters.
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("could not lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if err := RemoveTemp(path, owner); err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	next := []byte(change(string(old)))
	if bytes.Equal(old, next) {
		return nil
	}
	err = Replace(path, owner, func(file *os.File) error {
		_, err := file.Write(next)
		return errors.Join(err, copyAttributes(path, file))
	})
	if err != nil {
		// A bind mount cannot be replaced, and a full disk has no room for a second copy.
		return overwrite(path, old, next)
	}
	return nil
}

func copyAttributes(path string, to *os.File) error {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return err
	}
	if stat.Nlink > 1 {
		return errors.New("the file has other hard links")
	}
	if err := errors.Join(to.Chown(int(stat.Uid), int(stat.Gid)), to.Chmod(os.FileMode(stat.Mode).Perm())); err != nil {
		return err
	}
	const maxXattrSize = 64 << 10 // Linux's size limit for the list of attributes and for each value.
	buffer := make([]byte, maxXattrSize)
	size, err := unix.Listxattr(path, buffer)
	if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		size, err := unix.Getxattr(path, name, buffer)
		if err == nil {
			err = unix.Fsetxattr(int(to.Fd()), name, buffer[:size], 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// overwrite rewrites a file in place, without emptying it first. If it is interrupted, at worst some blank lines
// remain at the end.
func overwrite(path string, old, next []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	padding := bytes.Repeat([]byte("\n"), max(0, len(old)-len(next)))
	if _, err := file.WriteAt(append(bytes.Clone(next), padding...), 0); err != nil {
		_, _ = file.WriteAt(old, 0)
		_ = file.Truncate(int64(len(old)))
		return err
	}
	return errors.Join(file.Truncate(int64(len(next))), file.Sync())
}
