// Package hostfile changes the host's system files. Everything that it writes contains a cluster's marker, and it
// never replaces or removes anything without that marker.
package hostfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrForeign is the error for a file that does not belong to the cluster.
var ErrForeign = errors.New("the file does not belong to this cluster")

// Owner is the cluster that a change belongs to.
type Owner struct{ Cluster, ID string }

// Mark returns the marker: a comment line that identifies the owner and the format version.
func (o Owner) Mark() string { return fmt.Sprintf("# upikit/v1 cluster=%s id=%s", o.Cluster, o.ID) }

// File is a file that belongs entirely to one cluster. Its first line is the marker.
type File struct {
	Path  string
	Owner Owner
}

// Read returns the content after the marker. Its error may wrap fs.ErrNotExist or ErrForeign.
func (f File) Read() (string, error) {
	info, err := os.Lstat(f.Path)
	if err != nil {
		return "", err
	}
	if info.Mode().IsRegular() {
		data, err := os.ReadFile(f.Path)
		if body, marked := bytes.CutPrefix(data, []byte(f.Owner.Mark()+"\n")); marked || err != nil {
			return string(body), err
		}
	}
	return "", fmt.Errorf("%s already exists: %w", f.Path, ErrForeign)
}

// Write creates or replaces the file.
func (f File) Write(ctx context.Context, body string) error {
	if _, err := f.Read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return Replace(f.Path, f.Owner, func(file *os.File) error {
		if _, err := file.WriteString(f.Owner.Mark() + "\n" + body); err != nil {
			return err
		}
		Relabel(ctx, file.Name())
		return file.Chmod(0o644)
	})
}

// Remove deletes the file if it belongs to the cluster, and reports whether it did.
func (f File) Remove() (bool, error) {
	if err := RemoveTemp(f.Path, f.Owner); err != nil {
		return false, err
	}
	if _, err := f.Read(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrForeign) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, os.Remove(f.Path)
}

// Replace atomically replaces the file at path with the content that fill writes.
func Replace(path string, owner Owner, fill func(*os.File) error) error {
	if err := RemoveTemp(path, owner); err != nil {
		return err
	}
	file, err := os.OpenFile(tempPath(path, owner), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// tempPath returns the path of the temporary file that Replace uses. The file is hidden, so that systemd and
// dnsmasq ignore it. Its name is fixed, so that it can be found after a crash.
func tempPath(path string, owner Owner) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".upikit-"+owner.ID)
}

// RemoveTemp deletes the temporary file that an interrupted Replace left behind.
func RemoveTemp(path string, owner Owner) error { return Delete(tempPath(path, owner)) }

// Delete removes a path if it exists. It checks first, because on a read-only file system, removing a missing file
// also fails.
func Delete(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(path)
}

// Relabel restores the default SELinux labels of the paths. It does nothing on a host without SELinux.
func Relabel(ctx context.Context, paths ...string) {
	_ = exec.CommandContext(ctx, "restorecon", paths...).Run()
}
