package yamldoc

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/internal/host/homedir"
)

// Resolve converts a path in the file to an absolute path, and checks that it exists. A relative path starts from the
// file's directory. ~ is the home directory of the user who ran sudo.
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
			v.Errorf("Check the path. A relative path starts from the directory of this file.",
				"cannot use %s: %v", Quote(written), withoutPath(err))
		}
		return "", nil, false
	}
	// These files are read again by later commands, which a pipe or a device does not allow.
	if !info.Mode().IsRegular() && !info.IsDir() {
		v.Errorf("Save the content to a file, and specify the path of that file.", "%s is not a regular file", Quote(written))
		return "", nil, false
	}
	return path, info, true
}

// File is Resolve for a regular file.
func (v Value) File(written string) (string, bool) {
	path, info, ok := v.Resolve(written)
	if ok && !info.Mode().IsRegular() {
		v.Errorf("Specify the path of a file.", "%s is not a regular file", Quote(written))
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
