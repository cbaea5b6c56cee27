package release

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/upikit/upikit/report"
)

// recallAfter is how long a channel's site has to answer, where there is an earlier answer to go by.
const recallAfter = 10 * time.Second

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

func (s *Store) channelKey(spec string) string {
	return digest("channel " + cmp.Or(normalise(spec), "stable") + " " + s.BaseURL)
}

// Remember notes which release was fetched ahead for a channel, in v1/channels.
func (s *Store) Remember(ctx context.Context, spec, name string) error {
	key := s.channelKey(spec)
	return s.withEntry(ctx, key, func(e *entry) error {
		if err := os.WriteFile(e.staged(), []byte(name), 0o600); err != nil {
			return err
		}
		return e.publish(s.path("channels", key), 0o644)
	})
}

// ResolveOrRecall is Resolve, but where the site is out of reach it gives the release that was remembered.
func (s *Store) ResolveOrRecall(ctx context.Context, spec string) (_ Release, recalled bool, _ error) {
	name, _ := os.ReadFile(s.path("channels", s.channelKey(spec)))
	remembered, known := match(string(name))
	if !known {
		resolved, err := s.Resolve(ctx, spec)
		return resolved, false, err
	}
	limited, cancel := context.WithTimeout(ctx, recallAfter)
	defer cancel()
	resolved, err := s.Resolve(limited, spec)
	if err == nil || ctx.Err() != nil {
		return resolved, false, err
	}
	return remembered, true, nil
}
