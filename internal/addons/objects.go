package addons

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	documents "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/report"
)

const largestFile = 32 << 20

// Object is one document of a person's own.
type Object struct {
	APIVersion, Kind string
	Metadata         struct{ Name, Namespace string }
	Items            []json.RawMessage

	file  string
	whole []byte
}

func (o Object) String() string { return fmt.Sprintf("%s %s of %s", o.Kind, o.Metadata.Name, o.file) }

// ReadObjects reads files, and the .yaml, .yml and .json files in directories to any depth.
// What other objects rest on comes first; the rest keep their order.
func ReadObjects(paths []string) ([]Object, error) {
	var objects []Object
	for _, root := range paths {
		files, err := filesUnder(root)
		if err != nil {
			return nil, report.Errorf(report.KindConfig, "apply: %w", err).WithRemedy("Check the paths in lab.yaml's `apply`.")
		}
		for _, file := range files {
			more, err := readFile(file)
			if err != nil {
				return nil, report.Errorf(report.KindConfig, "apply: %s: %w", file, err).
					WithRemedy("Mend the file, or move it out of what lab.yaml applies. Templates and kustomizations must be rendered first.")
			}
			objects = append(objects, more...)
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
	// The slash has a link to a directory followed.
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

func readFile(path string) (objects []Object, err error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil, errors.New("it is not a regular file of at most 32 MiB")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := documents.NewYAMLReader(bufio.NewReader(file))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			// The parser's own words may quote a secret.
			return nil, fmt.Errorf("document %d%s is not valid YAML", number, regexp.MustCompile(` line \d+`).FindString(err.Error()))
		}
		more, err := parseObject(path, document)
		if err != nil {
			return nil, fmt.Errorf("document %d %w", number, err)
		}
		objects = append(objects, more...)
	}
}

// parseObject gives no object for an empty document, and a List's items.
func parseObject(file string, whole []byte) (objects []Object, err error) {
	object := Object{file: file, whole: whole}
	if string(whole) == "null" {
		return nil, nil
	}
	if json.Unmarshal(whole, &object) != nil || object.Kind == "" || !regexp.MustCompile(`^(\w[\w.-]*/)?\w+$`).MatchString(object.APIVersion) {
		return nil, errors.New("is not an object with an apiVersion, a kind and a name as text")
	}
	if strings.HasSuffix(object.Kind, "List") && object.Metadata.Name == "" {
		for _, item := range object.Items {
			more, err := parseObject(file, item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
		}
		return objects, nil
	}
	// Both become part of a URL's path.
	if name, namespace := object.Metadata.Name, object.Metadata.Namespace; strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/%") || strings.ContainsAny(namespace, "/%.") {
		return nil, errors.New("has no metadata.name, or one or a namespace that cannot be")
	}
	return []Object{object}, nil
}

// digestOf is "" for no objects, as is the record of a cluster that never had any.
func digestOf(objects []Object) string {
	if len(objects) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, object := range objects {
		sum.Write(object.whole)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
