package config

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// file is an input file that has been read. It is parsed when it is first needed.
type file struct {
	// path is the file as it was named, and dir is where its relative paths start.
	path, dir string
	// piped says that a later command cannot read it again.
	piped bool
	data  []byte

	installConfig func() (*installconfig.Config, []report.Finding)
	lab           func() (*labconfig.Lab, []report.Finding)
}

func newFile(path, dir string, data []byte, readErr error) *file {
	f := &file{path: path, dir: dir, data: data}
	f.installConfig = sync.OnceValues(func() (*installconfig.Config, []report.Finding) {
		if readErr != nil {
			return nil, []report.Finding{yamldoc.Unreadable(path, readErr)}
		}
		return installconfig.InspectData(dir, path, data)
	})
	f.lab = sync.OnceValues(func() (*labconfig.Lab, []report.Finding) {
		if readErr != nil {
			return labconfig.Default(), []report.Finding{yamldoc.Unreadable(path, readErr)}
		}
		return labconfig.Parse(dir, path, data)
	})
	return f
}

func (f *file) digest() string { return fmt.Sprintf("%x", sha256.Sum256(f.data)) }

// read reads a file once. A pipe can block for ever, so it fails when ctx ends. Other faults become findings.
func (l *Loader) read(ctx context.Context, path string) (*file, error) {
	key := Absolute(path)
	if f, known := l.files[key]; known {
		return f, nil
	}
	piped := !isRegular(path)
	done := make(chan *file, 1)
	go func() {
		data, err := yamldoc.ReadFile(path)
		done <- newFile(path, relativeDir(path), data, err)
	}()
	select {
	case f := <-done:
		f.piped = piped
		l.files[key] = f
		return f, nil
	case <-ctx.Done():
		return nil, report.Errorf(report.KindOther, "%s could not be read to its end: %w", path, ctx.Err()).
			WithRemedy("If it is a pipe, check that the program which writes it has started, and closes it.")
	}
}

// readCopy reads the state directory's copy of a file that came through a pipe.
func (l *Loader) readCopy(ctx context.Context, record state.Record, name string, copyIn func(state.Paths) string) (*file, error) {
	paths, err := l.Store.Paths(record.Plan.Cluster)
	if err != nil {
		return nil, err
	}
	path := copyIn(paths)
	if f, known := l.files[path]; known {
		return f, ctx.Err()
	}
	data, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, report.Errorf(report.KindHost, "the cluster was made from a pipe, and its copy %s cannot be read: %w", path, err).
			WithRemedy("Run the command with sudo, or give the file again with -f or --lab.")
	}
	f := newFile(name, record.Sources.Piped.Dir, data, nil)
	f.piped = true
	l.files[path] = f
	return f, nil
}

// IsDescriptor says whether a path means something only to this process, as /dev/stdin and a shell's <(...) do.
func IsDescriptor(path string) bool {
	path = Absolute(path)
	return path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// isRegular says whether another command would read the same from the path.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !IsDescriptor(path)
}

// relativeDir is the file's own directory or, for a descriptor, the working directory.
func relativeDir(path string) string {
	if IsDescriptor(path) {
		return "."
	}
	return filepath.Dir(path)
}

// Absolute makes a path absolute, and leaves "" as it is.
func Absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil && path != "" {
		return resolved
	}
	return path
}

// Present says whether there is anything at a path.
func Present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// FindYAML returns the file of that stem in dir, with either ending, or "".
func FindYAML(dir, stem string) string {
	for _, ending := range []string{".yaml", ".yml"} {
		if path := filepath.Join(dir, stem+ending); Present(path) {
			return path
		}
	}
	return ""
}
