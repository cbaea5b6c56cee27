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
	// path is the path as the user specified it, and dir is the base directory for relative paths in the file.
	path, dir string
	// piped is true if a later command cannot read the file again.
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

// read reads a file, and caches the result. Reading a pipe can block forever, so it returns an error when ctx ends.
// Other read errors become findings.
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
		return nil, report.Errorf(report.KindOther, "could not finish reading %s: %w", path, ctx.Err()).
			WithRemedy("If it is a pipe, check that the program that writes to it has started and closes the pipe when it is done.")
	}
}

// readCopy reads the state directory's copy of a file that was first read from a pipe.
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
		return nil, report.Errorf(report.KindHost, "cannot read %s, the saved copy of the piped file that the cluster was created from: %w", path, err).
			WithRemedy("Run the command with sudo, or specify the file again with -f or --lab.")
	}
	f := newFile(name, record.Sources.Piped.Dir, data, nil)
	f.piped = true
	l.files[path] = f
	return f, nil
}

// IsDescriptor reports whether a path is only valid in this process, such as /dev/stdin or a shell's <(...).
func IsDescriptor(path string) bool {
	path = Absolute(path)
	return path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// isRegular reports whether path is a regular file that a later command can read again.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !IsDescriptor(path)
}

// relativeDir returns the base directory for relative paths in a file. That is the file's directory, or the working
// directory if the file is a descriptor.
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

// Exists reports whether anything exists at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// FindYAML returns the path of stem.yaml or stem.yml in dir, or "" if neither exists.
func FindYAML(dir, stem string) string {
	for _, extension := range []string{".yaml", ".yml"} {
		if path := filepath.Join(dir, stem+extension); Exists(path) {
			return path
		}
	}
	return ""
}
