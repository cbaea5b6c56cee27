package yamldoc

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/internal/host/homedir"
)

// Resolve makes a path that is written in the value's file absolute, and checks that it exists.
// It starts from the file's directory, or with ~ from the home of the person who ran sudo.
func (v Value) Resolve(written string) (string, fs.FileInfo, bool) {
	path := written
	if rest, ok := cutHome(written); ok {
		path = filepath.Join(homedir.Find(), rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(v.doc.dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	info, err := os.Stat(path)
	if err != nil {
		if !v.RefusePlaceholder() {
			v.Errorf("Check the path. A relative one starts from this file's directory.", "cannot use %s: %v", Quote(written), withoutPath(err))
		}
		return "", nil, false
	}
	// These files are read again by later commands, which a pipe or a device does not allow.
	if !info.Mode().IsRegular() && !info.IsDir() {
		v.Errorf("Save it to a file, and name that.", "%s is not a regular file", Quote(written))
		return "", nil, false
	}
	return path, info, true
}

// File is Resolve for a regular file.
func (v Value) File(written string) (string, bool) {
	path, info, ok := v.Resolve(written)
	if ok && !info.Mode().IsRegular() {
		v.Errorf("Name a file.", "%s is not a regular file", Quote(written))
		return "", false
	}
	return path, ok
}

// cutHome removes a reference to the home directory from the start of a path, and reports whether there was one.
func cutHome(path string) (string, bool) {
	for _, prefix := range []string{"~/", "$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return rest, true
		}
	}
	return path, false
}
