package serve

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"syscall"

	"github.com/upikit/upikit/report"
)

// renderedFiles reads the output of `upikit render`. Those files are usually private, so the ones that exist are
// opened before the process drops root, and are kept open.
type renderedFiles struct {
	root      *os.Root
	preopened map[string]*os.File
}

func openRendered(dir string, plan report.Plan, log *slog.Logger) (*renderedFiles, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	r := &renderedFiles{root: root, preopened: map[string]*os.File{}}
	var missing []string
	for _, name := range fileNames(plan) {
		switch file, err := r.openRegular(name); {
		case err == nil:
			r.preopened[name] = file
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, name)
		default:
			r.close()
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	if len(missing) > 0 {
		log.Warn("some files are missing; requests for them return HTTP 503", "dir", dir, "files", missing)
	}
	return r, nil
}

// open opens the current file. If permission is denied, it uses the file that was opened at startup, unless that
// has since been replaced or deleted.
func (r *renderedFiles) open(name string) (io.ReadSeekCloser, error) {
	file, err := r.openRegular(name)
	if !errors.Is(err, fs.ErrPermission) {
		return file, err
	}
	if held := r.preopened[name]; held != nil {
		if info, err := held.Stat(); err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0 {
			return section{io.NewSectionReader(held, 0, info.Size())}, nil
		}
	}
	return nil, fmt.Errorf("%w; restart `upikit serve` to read private files that were written after it started", err)
}

// openRegular opens a regular file. It rejects a symlink, which could point into auth/.
func (r *renderedFiles) openRegular(name string) (*os.File, error) {
	info, err := r.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return r.root.Open(name)
}

func (r *renderedFiles) close() {
	for _, file := range r.preopened {
		file.Close()
	}
	r.root.Close()
}

// section is one request's view of a file that is kept open.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }
