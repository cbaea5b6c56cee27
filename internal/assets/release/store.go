package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/upikit/upikit/report"
)

// layout is the cache's format version. Another version has another directory, which this one never touches.
//
//	v1/programs/<version>[-<arch>][@<site>]/{openshift-install,oc}
//	v1/images/<sha256>.qcow2
//	v1/live/<sha256>          a live kernel, initramfs or rootfs
//	v1/sources/<key>.json     which image a URL or a local file gave
//	v1/channels/<key>         the release that was fetched ahead for a channel
//	v1/work/                  locks and unfinished files
const layout = "v1"

// Store is the cache of downloads. It is safe for concurrent use, also by several processes.
// A file gets its final name only once it is verified and on disk, so a lookup needs no lock.
type Store struct {
	Dir string
	// BaseURL replaces OKD's releases page, or the clients/ocp directory of OCP's mirror.
	BaseURL string
	// Progress may be nil. Different files report from different goroutines.
	Progress func(Progress)

	stall, backoff time.Duration // zero for the defaults
	arch           string        // empty for this host's
}

func (s *Store) path(parts ...string) string {
	path := filepath.Join(s.Dir, layout, filepath.Join(parts...))
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// entry is the right to make one item of the cache. Its files have fixed
// names, so what a killed process leaves is reused and never piles up.
type entry struct{ stem string }

func (e *entry) partial() string   { return e.stem + ".partial" }
func (e *entry) validator() string { return e.stem + ".validator" }
func (e *entry) staged() string    { return e.stem + ".staged" }

// withEntry runs fill under the key's lock.
func (s *Store) withEntry(ctx context.Context, key string, fill func(*entry) error) error {
	e := &entry{stem: s.path("work", key)}
	if err := makePublicDir(filepath.Dir(e.stem)); err != nil {
		return s.explain(err)
	}
	lock := flock.New(e.stem + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return s.explain(fmt.Errorf("lock the cache: %w", err))
	}
	defer lock.Close()
	defer os.Remove(e.staged())
	err := fill(e)
	if ctx.Err() != nil && err != nil && !errors.Is(err, ctx.Err()) {
		return ctx.Err()
	}
	return s.explain(err)
}

// publish gives the staged file its final name, durably and whatever the umask.
func (e *entry) publish(path string, mode fs.FileMode) error {
	file, err := os.Open(e.staged())
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(file.Chmod(mode), file.Sync(), makePublicDir(filepath.Dir(path))); err != nil {
		return err
	}
	return os.Rename(e.staged(), path)
}

// makePublicDir opens the directories that it makes to everyone, and leaves others as they are.
func makePublicDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makePublicDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	return os.Chmod(dir, 0o755)
}

// explain adds the cure to a failure of the cache's own disk.
func (s *Store) explain(err error) error {
	if _, explained := errors.AsType[*report.Error](err); explained {
		return err
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return report.Errorf(report.KindHost, "the cache is full: %w", err).
			WithRemedy("Free some space under %s, or choose another place with --cache-dir.", s.Dir)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOTDIR):
		return report.Errorf(report.KindHost, "cannot write to the cache: %w", err).
			WithRemedy("Choose a directory that you can write to with --cache-dir.")
	}
	return err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
