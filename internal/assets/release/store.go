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

// layout is the cache's format version. Each version has its own directory, and never touches the others.
//
//	v1/programs/<version>[-<arch>][@<site>]/{openshift-install,oc}
//	v1/images/<sha256>.qcow2
//	v1/live/<sha256>          a live kernel, initramfs, rootfs or ISO
//	v1/sources/<key>.json     the checksums and sizes of the image from a URL or a local file
//	v1/channels/<key>         the release that was downloaded in advance for a channel
//	v1/signatures/<key>       a good signature of a release image
//	v1/objects/<key>/         a file that `apply` lists, and its URL without credentials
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

	stallTimeout, backoff time.Duration                              // zero for the defaults
	sleep                 func(context.Context, time.Duration) error // nil for the default
	arch                  string                                     // empty for this host's architecture
}

func (s *Store) path(parts ...string) string {
	path := filepath.Join(s.Dir, layout, filepath.Join(parts...))
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// entry is a locked cache item that is being created. Its temporary files have fixed names, so files left by a killed
// process are reused and do not accumulate.
type entry struct{ pathPrefix string }

func (e *entry) partial() string   { return e.pathPrefix + ".partial" }
func (e *entry) validator() string { return e.pathPrefix + ".validator" }
func (e *entry) staged() string    { return e.pathPrefix + ".staged" }

// withEntry calls fill while holding the lock for key.
func (s *Store) withEntry(ctx context.Context, key string, fill func(*entry) error) error {
	e := &entry{pathPrefix: s.path("work", key)}
	if err := makePublicDir(filepath.Dir(e.pathPrefix)); err != nil {
		return s.explainDiskError(err)
	}
	lock := flock.New(e.pathPrefix + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return s.explainDiskError(fmt.Errorf("lock the cache: %w", err))
	}
	defer lock.Close()
	defer os.Remove(e.staged())
	err := fill(e)
	if ctx.Err() != nil && err != nil && !errors.Is(err, ctx.Err()) {
		return ctx.Err()
	}
	return s.explainDiskError(err)
}

// publish syncs the staged file, sets its mode regardless of the umask, and renames it to its final path.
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

// makePublicDir creates a directory and its parents, readable by everyone. It does not change existing directories.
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

// explainDiskError adds a remedy to an error from the cache's file system.
func (s *Store) explainDiskError(err error) error {
	if _, explained := errors.AsType[*report.Error](err); explained {
		return err
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return report.Errorf(report.KindHost, "no space left for the cache: %w", err).
			WithRemedy("Free some space under %s, or pass --cache-dir to use another directory.", s.Dir)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOTDIR):
		return report.Errorf(report.KindHost, "cannot write to the cache: %w", err).
			WithRemedy("Pass --cache-dir with a directory that you can write to.")
	}
	return err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
