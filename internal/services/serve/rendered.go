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

// rendered reads the output of `upikit render`. Those files are usually private,
// so the ones that exist are held open from before root is dropped.
type rendered struct {
	root *os.Root
	held map[string]*os.File
}

func openRendered(dir string, plan report.Plan, log *slog.Logger) (*rendered, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	r := &rendered{root: root, held: map[string]*os.File{}}
	var missing []string
	for _, name := range fileNames(plan) {
		switch file, err := r.openRegular(name); {
		case err == nil:
			r.held[name] = file
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, name)
		default:
			r.close()
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	if len(missing) > 0 {
		log.Warn("some files are missing, and are answered with 503", "dir", dir, "files", missing)
	}
	return r, nil
}

// open prefers the file as it is now, and never serves one that has been replaced or deleted.
func (r *rendered) open(name string) (io.ReadSeekCloser, error) {
	file, err := r.openRegular(name)
	if !errors.Is(err, fs.ErrPermission) {
		return file, err
	}
	if held := r.held[name]; held != nil {
		if info, err := held.Stat(); err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0 {
			return section{io.NewSectionReader(held, 0, info.Size())}, nil
		}
	}
	return nil, fmt.Errorf("restart serve to read private files that were written after it started: %w", err)
}

// openRegular refuses a link, which could lead into auth/.
func (r *rendered) openRegular(name string) (*os.File, error) {
	info, err := r.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return r.root.Open(name)
}

func (r *rendered) close() {
	for _, file := range r.held {
		file.Close()
	}
	r.root.Close()
}

// section is one request's view of a held file.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }
