package ignition

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/report"
)

const (
	maxFileSize = 16 << 20
	maxFiles    = 2000
	pathRemedy  = "Check the path in lab.yaml. A relative path starts from the directory that contains lab.yaml."
)

// listFiles returns the files in paths, in order and without duplicates. It expands directories.
func listFiles(paths []string) ([]string, error) {
	var w walker
	for _, path := range paths {
		if err := w.visit(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	var embedded []string
	for _, file := range w.files {
		if isButane(file) {
			embedded = append(embedded, embeddedPaths(file)...)
		}
	}
	return slices.DeleteFunc(w.files, func(file string) bool {
		return !isButane(file) && !slices.Contains(paths, file) && slices.ContainsFunc(embedded, func(path string) bool {
			return file == path || strings.HasPrefix(file, path+string(filepath.Separator))
		})
	}), nil
}

type walker struct {
	files []string
	// seen lists the visited files, to detect symbolic link loops.
	seen []fs.FileInfo
}

func (w *walker) visit(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return report.Errorf(report.KindConfig, "read manifests: %w", err).WithRemedy(pathRemedy)
	}
	if slices.ContainsFunc(w.seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil
	}
	w.seen = append(w.seen, info)
	if len(w.seen) > maxFiles {
		return report.Errorf(report.KindConfig, "read manifests: found more than %d files, and stopped at %s", maxFiles, path).
			WithRemedy("Under `manifests` in lab.yaml, list a directory that contains only manifests.")
	}
	if !info.IsDir() {
		w.files = append(w.files, path)
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return report.Errorf(report.KindConfig, "read manifests: %w", err).WithRemedy(pathRemedy)
	}
	for _, entry := range entries {
		if !isIgnorable(entry.Name()) {
			if err := w.visit(filepath.Join(path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// readText returns a user's YAML or JSON file as UTF-8 with Unix line endings. It rejects invalid bytes outside
// comments.
func readText(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, report.Errorf(report.KindConfig, "%w", err).WithRemedy(pathRemedy)
	case !info.Mode().IsRegular():
		return nil, report.Errorf(report.KindConfig, "%s is not a regular file", path).WithRemedy(pathRemedy)
	case info.Size() > maxFileSize:
		return nil, report.Errorf(report.KindConfig, "%s is larger than %d MiB", path, maxFileSize>>20).
			WithRemedy("Serve large content from a URL instead of embedding it.")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, report.Errorf(report.KindConfig, "%w", err).WithRemedy("Check the permissions of %s.", path)
	}
	text, hasStrays := textfile.Decode(data)
	if hasStrays {
		if at, found := textfile.StrayInYAML(text); found {
			return nil, report.Errorf(report.KindConfig, "%s:%d: %s", path, at.Line, textfile.Problem).WithRemedy(textfile.Remedy)
		}
	}
	return []byte(text), nil
}
