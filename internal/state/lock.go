package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

// Open locks a cluster for a command and reads its record. If the record is missing or damaged, it returns both the
// error and the locked cluster with a new record, so that the caller can choose to continue. The caller must close any
// cluster that is returned.
func (s Store) Open(name, command string) (*Cluster, error) {
	paths, err := s.Paths(name)
	if err != nil {
		return nil, err
	}
	lock, err := s.acquire(paths, name)
	if err != nil {
		return nil, err
	}
	// Ignore errors: the note is only for information, and a full disk must not block `destroy`.
	_ = lock.Truncate(0)
	_, _ = fmt.Fprintf(lock, "`upikit %s` (process %d, since %s)", command, os.Getpid(), time.Now().Format(time.DateTime))
	record, err := load(paths, name)
	switch {
	case errors.Is(err, ErrNoCluster), errors.Is(err, ErrDamaged):
		record = New()
	case err != nil:
		_ = lock.Close()
		return nil, err
	}
	return &Cluster{Paths: paths, record: record, lock: lock}, err
}

func (s Store) acquire(paths Paths, name string) (*os.File, error) {
	for {
		for _, dir := range []string{string(s), s.clusters(), string(paths)} {
			if err := makeDir(dir, 0o755); err != nil {
				return nil, wrapFileError("create the state directory", err)
			}
		}
		lock, err := os.OpenFile(paths.lock(), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, wrapFileError("open the cluster's lock file", err)
		}
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			_ = lock.Close()
			return nil, lockError(paths, name, err)
		}
		// Try again if the previous owner of the lock deleted the directory, and the lock file with it.
		held, _ := lock.Stat()
		if named, err := os.Stat(paths.lock()); err != nil || !os.SameFile(held, named) {
			_ = lock.Close()
			continue
		}
		if err := makeDir(paths.private(), 0o700); err != nil {
			_ = lock.Close()
			return nil, wrapFileError("create the state directory", err)
		}
		return lock, nil
	}
}

// lockError returns the error for a lock that could not be taken. If another command has the lock, the error names it.
func lockError(paths Paths, name string, err error) error {
	if !errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("cannot lock %s: %w", paths.lock(), err)
	}
	holder := "another upikit command"
	if note, _ := os.ReadFile(paths.lock()); len(note) > 0 {
		holder = strings.TrimSpace(string(note))
	}
	return report.Errorf(report.KindBusy, "cluster %s is in use by %s", name, holder).
		WithRemedy("Wait for that command to finish, or interrupt it. Run `upikit status` to see its progress.")
}

// LockSubnets waits for the lock that a cluster needs to choose and record its subnet. Call it while a cluster is open.
func (s Store) LockSubnets(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(s.clusters(), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, wrapFileError("lock the state directory", err)
	}
	return func() { _ = lock.Close() }, nil
}

// makeDir creates a directory with exactly this mode, regardless of the umask. It does not change an existing
// directory.
func makeDir(path string, mode fs.FileMode) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
