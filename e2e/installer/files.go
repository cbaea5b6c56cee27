package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// files maps slash-separated paths under the asset directory to contents.
type files map[string][]byte

// readManifests reads the same files from a directory as the real installer does. It silently ignores other
// extensions and subdirectories.
func readManifests(dir, sub string) (files, error) {
	entries, err := os.ReadDir(filepath.Join(dir, sub))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := files{}
	for _, entry := range entries {
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			continue
		}
		name := sub + "/" + entry.Name()
		found[name], err = os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (f files) write(dir string) error {
	for name, data := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o640); err != nil {
			return err
		}
	}
	return nil
}
