// Package hostfile changes the host's own files. What it writes carries a cluster's
// mark, and it replaces or removes nothing that lacks the mark.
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

// ErrForeign is the error for a file that is not the cluster's.
var ErrForeign = errors.New("it is not this cluster's")

// Owner is the cluster that a change belongs to.
type Owner struct{ Cluster, ID string }

// Mark is a comment that names the owner and the format.
func (o Owner) Mark() string { return fmt.Sprintf("# upikit/v1 cluster=%s id=%s", o.Cluster, o.ID) }

// File is a whole file of one cluster's. Its first line is the mark.
type File struct {
	Path  string
	Owner Owner
}

// Read returns what follows the mark. Its error may wrap fs.ErrNotExist or ErrForeign.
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
	return "", fmt.Errorf("%s exists, and %w", f.Path, ErrForeign)
}

// Write makes or replaces the file.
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

// Remove deletes the file if it is the cluster's, and says whether it was.
func (f File) Remove() (bool, error) {
	if err := RemoveDraft(f.Path, f.Owner); err != nil {
		return false, err
	}
	if _, err := f.Read(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrForeign) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, os.Remove(f.Path)
}

// Replace puts what fill writes at path, all at once.
func Replace(path string, owner Owner, fill func(*os.File) error) error {
	if err := RemoveDraft(path, owner); err != nil {
		return err
	}
	file, err := os.OpenFile(draft(path, owner), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// draft is hidden, so systemd and dnsmasq pass it by, and has a fixed name, so one left by a crash is found.
func draft(path string, owner Owner) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".upikit-"+owner.ID)
}

// RemoveDraft deletes what an interrupted Replace left.
func RemoveDraft(path string, owner Owner) error { return Delete(draft(path, owner)) }

// Delete removes a path if it is there. It looks first, since a read-only file system refuses even a missing name.
func Delete(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(path)
}

// Relabel gives paths the SELinux labels that the policy has for them, on a host that has SELinux.
func Relabel(ctx context.Context, paths ...string) {
	_ = exec.CommandContext(ctx, "restorecon", paths...).Run()
}
