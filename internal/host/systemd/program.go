package systemd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/upikit/upikit/internal/host/hostfile"
	"github.com/upikit/upikit/internal/host/program"
)

// programDir is a directory from which SELinux allows systemd to run programs. It does not allow that from a home
// directory or /var/lib.
const programDir = "/usr/local/libexec/upikit"

// Program returns the path of the copy of upikit that a cluster's units run. Each cluster has its own copy, so
// that running a newer upikit for one cluster does not affect the others.
func (u Unit) Program() string {
	return filepath.Join(programDir, "upikit-"+cmp.Or(u.Owner.ID, "<id>"))
}

func (u Unit) programIsCurrent(ctx context.Context) bool {
	self := program.ReadablePath(ctx)
	original, errOriginal := os.Stat(self)
	copied, errCopied := os.Stat(u.Program())
	if errOriginal != nil || errCopied != nil || original.Size() != copied.Size() {
		return false
	}
	if original.ModTime().Equal(copied.ModTime()) {
		return true
	}
	a, errA := os.ReadFile(self)
	b, errB := os.ReadFile(u.Program())
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

func (u Unit) copyProgram(ctx context.Context) error {
	if u.programIsCurrent(ctx) {
		return nil
	}
	err := u.writeProgram(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		// Another cluster was destroyed at the same time, which deleted the empty directory.
		err = u.writeProgram(ctx)
	}
	hostfile.Relabel(ctx, programDir, u.Program())
	return err
}

func (u Unit) writeProgram(ctx context.Context) error {
	original, err := os.Open(program.ReadablePath(ctx))
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	for _, dir := range []string{filepath.Dir(programDir), programDir} {
		if !exists(dir) {
			// Set the mode regardless of the umask, so that `plan` can read the directory without root.
			if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
				return err
			}
		}
	}
	return hostfile.Replace(u.Program(), u.Owner, func(file *os.File) error {
		_, err := io.Copy(file, original)
		return errors.Join(err, file.Chmod(0o755), os.Chtimes(file.Name(), time.Time{}, info.ModTime()))
	})
}

// RemoveProgram deletes the cluster's copy of upikit. Call it after both units are removed.
func (u Unit) RemoveProgram() error {
	if err := errors.Join(hostfile.RemoveTemp(u.Program(), u.Owner), hostfile.Delete(u.Program())); err != nil {
		return err
	}
	_ = syscall.Rmdir(programDir) // This succeeds only for the last cluster.
	return nil
}
