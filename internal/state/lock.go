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

// Open takes a cluster's lock for a command, and reads its record. Where there is none,
// or a damaged one, it returns the locked cluster with a new record together with the
// error, so that the caller can choose to go on. The caller closes any cluster it gets.
func (s Store) Open(name, command string) (*Cluster, error) {
	paths, err := s.Paths(name)
	if err != nil {
		return nil, err
	}
	lock, err := s.acquire(paths, name)
	if err != nil {
		return nil, err
	}
	// The holder's note is a courtesy: a full disk must not stop `destroy`.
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
				return nil, explain("make the state directory", err)
			}
		}
		lock, err := os.OpenFile(paths.lock(), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, explain("open the cluster's lock", err)
		}
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			_ = lock.Close()
			return nil, busy(paths, name, err)
		}
		// The last holder may have deleted the directory, and this lock with it.
		held, _ := lock.Stat()
		if named, err := os.Stat(paths.lock()); err != nil || !os.SameFile(held, named) {
			_ = lock.Close()
			continue
		}
		if err := makeDir(paths.private(), 0o700); err != nil {
			_ = lock.Close()
			return nil, explain("make the state directory", err)
		}
		return lock, nil
	}
}

func busy(paths Paths, name string, err error) error {
	if !errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("lock %s: %w", paths.lock(), err)
	}
	holder := "another upikit"
	if note, _ := os.ReadFile(paths.lock()); len(note) > 0 {
		holder = strings.TrimSpace(string(note))
	}
	return report.Errorf(report.KindBusy, "cluster %s is in use by %s", name, holder).
		WithRemedy("Wait for it or interrupt it. `upikit status` shows its progress meanwhile.")
}

// LockSubnets waits for the lock under which a cluster chooses and records its subnet.
// Call it with a cluster open.
func (s Store) LockSubnets(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(s.clusters(), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, explain("lock the state directory", err)
	}
	return func() { _ = lock.Close() }, nil
}

// makeDir gives a new directory its mode whatever the umask, and leaves an existing one alone.
func makeDir(path string, mode fs.FileMode) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
