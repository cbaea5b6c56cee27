package release

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/upikit/upikit/report"
)

// Downloads lists what the cache holds. An item's Path is a file, or a directory of programs.
func (s *Store) Downloads() ([]report.CacheItem, error) {
	var items []report.CacheItem
	for _, shelf := range []struct {
		kind        report.CacheKind
		dir, suffix string
	}{
		{report.CachePrograms, "programs", ""}, {report.CacheBootImage, "images", ".qcow2"},
		{report.CacheLiveSystem, "live", ""}, {report.CacheUnfinished, "work", ".partial"},
	} {
		entries, err := os.ReadDir(s.path(shelf.dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if name, found := strings.CutSuffix(entry.Name(), shelf.suffix); found {
				path := s.path(shelf.dir, entry.Name())
				if isSHA256(name) {
					name = name[:16]
				}
				items = append(items, report.CacheItem{Kind: shelf.kind, Name: name, Path: path, Bytes: bytesIn(path)})
			}
		}
	}
	return items, nil
}

func bytesIn(path string) (total int64) {
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return err
	})
	return total
}

// Remove deletes one of the Downloads. One that is being fetched stays.
func (s *Store) Remove(item report.CacheItem) (removed bool, err error) {
	if item.Kind == report.CacheUnfinished {
		e := entry{stem: strings.TrimSuffix(item.Path, ".partial")}
		lock := flock.New(e.stem + ".lock")
		if locked, err := lock.TryLock(); !locked {
			return false, err
		}
		defer lock.Close()
		if err := errors.Join(os.RemoveAll(e.validator()), os.RemoveAll(e.staged())); err != nil {
			return false, err
		}
	}
	return true, os.RemoveAll(item.Path)
}
