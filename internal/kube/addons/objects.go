package addons

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/objectfile"
	"github.com/upikit/upikit/report"
)

const (
	maxFileSize = 32 << 20
	pathRemedy  = "Check the paths under `apply` in lab.yaml."
)

// Object is one of the user's own objects.
type Object struct {
	*objectfile.Object
	file string
}

func (o Object) String() string { return fmt.Sprintf("%s %s in %s", o.Kind, o.Metadata.Name, o.file) }

// ReadObjects reads the objects in the given files and directories. Directories are searched recursively for
// .yaml, .yml and .json files. Kinds that other objects depend on come first, and the other objects keep their
// order.
func ReadObjects(paths []string) ([]Object, error) {
	var objects []Object
	for _, root := range paths {
		files, err := filesUnder(root)
		if err != nil {
			return nil, report.Errorf(report.KindConfig, "apply: %w", err).WithRemedy(pathRemedy)
		}
		for _, file := range files {
			more, err := readFile(file)
			if err != nil {
				return nil, report.Classify(fmt.Errorf("apply: %s: %w", file, err), report.KindConfig)
			}
			objects = slices.Grow(objects, len(more))
			for _, object := range more {
				objects = append(objects, Object{object, file})
			}
		}
	}
	rank := func(o Object) int {
		return slices.Index([]string{"StorageClass", "ProjectRequest", "Project", "Namespace", "CustomResourceDefinition"}, o.Kind)
	}
	slices.SortStableFunc(objects, func(a, b Object) int { return rank(b) - rank(a) })
	return objects, nil
}

func filesUnder(root string) (files []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	// The trailing slash makes WalkDir follow root if it is a symbolic link to a directory.
	root += "/"
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return filepath.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

func readFile(path string) ([]*objectfile.Object, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, report.Errorf(report.KindConfig, "%w", err).WithRemedy(pathRemedy)
	case !info.Mode().IsRegular():
		return nil, report.Errorf(report.KindConfig, "not a regular file").WithRemedy(pathRemedy)
	case info.Size() > maxFileSize:
		return nil, report.Errorf(report.KindConfig, "the file is larger than %d MiB", maxFileSize>>20).WithRemedy("Split it into several files.")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, report.Errorf(report.KindConfig, "%w", err).WithRemedy("Check the file's permissions.")
	}
	return objectfile.Parse(data)
}

// digestOf returns a digest of the objects. It returns "" if there are none, which matches the recorded value for
// a cluster that never had any.
func digestOf(objects []Object) string {
	if len(objects) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, object := range objects {
		sum.Write(object.JSON)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
