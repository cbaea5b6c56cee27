// Package cachegc lists the items that are cached between installations, and finds the unused ones.
package cachegc

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// Inventory lists everything that is cached between installations.
type Inventory struct {
	items []Item
	// consumers has an entry for the current state of each cluster and for each snapshot. Name is the text that is
	// shown in UsedBy.
	consumers []state.Snapshot
	// objectDownloads lists the files that each cluster downloads for `apply`, by the consumer's name. A snapshot needs
	// none, because `up` and `rebuild` always use the current lab.yaml.
	objectDownloads map[string][]string
	usages          []vm.Usage
	Unobserved      []string
	// Unreadable is the error for a record that could not be read. If it is set, no item is known to be unused.
	Unreadable error
	closers    []func()
	current    func(*state.Cluster) state.Record
}

// Item is one cached item.
type Item struct {
	report.CacheItem
	// Remove deletes the item. It returns false if the item was already deleted.
	Remove func() (bool, error)
}

// Scan lists the caches and the base volumes, and finds what uses each item. current returns a cluster's record
// with the release that it runs now. The caller must close the result.
func Scan(ctx context.Context, store state.Store, current func(*state.Cluster) state.Record, cache *release.Store, connect machine.Connect) (*Inventory, error) {
	s := &Inventory{objectDownloads: map[string][]string{}, current: current}
	if err := s.fill(ctx, store, cache, connect); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Inventory) fill(ctx context.Context, store state.Store, cache *release.Store, connect machine.Connect) error {
	uris, err := s.readRecords(store)
	if err != nil {
		return err
	}
	for _, uri := range uris {
		if err := s.addVolumes(ctx, connect, uri); err != nil {
			if ctx.Err() != nil {
				return err
			}
			s.Unobserved = append(s.Unobserved, "the base volumes: "+err.Error())
		}
	}
	if err := s.addImages(cache.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Unobserved = append(s.Unobserved, "the container images: "+err.Error())
	}
	downloads, err := cache.Downloads()
	for _, item := range downloads {
		s.add(item, func() (bool, error) { return cache.Remove(item) }, func(n state.Snapshot) bool {
			if item.Kind == report.CacheObjects {
				return slices.Contains(s.objectDownloads[n.Name], filepath.Base(item.Path))
			}
			return needsDownload(n, item)
		})
	}
	slices.SortStableFunc(s.items, func(a, b Item) int { return cmp.Compare(a.Kind, b.Kind) })
	return cmp.Or(ctx.Err(), err)
}

// needsDownload reports whether a cluster or snapshot uses a downloaded item. It compares file names and not full
// paths, because the path of the cache may have changed since it was recorded.
func needsDownload(n state.Snapshot, item report.CacheItem) bool {
	switch name := filepath.Base(item.Path); item.Kind {
	case report.CachePrograms:
		installed := name == filepath.Base(filepath.Dir(n.Release.Installer)) || name == filepath.Base(filepath.Dir(n.Release.Client))
		return installed || isDirectoryOf(name, n.Generation.Upgraded.Name) || isDirectoryOf(name, n.Generation.Upgrade.To)
	case report.CacheLiveSystem:
		files := []string{n.Live.Kernel, n.Live.Initramfs, n.Live.Rootfs, n.Live.ISOFile}
		recorded := slices.ContainsFunc(files, func(path string) bool { return filepath.Base(path) == name })
		// A cluster that has not chosen its live system yet may need any file.
		undecided := (n.Plan.NeedsLive() && n.Live.Source == "") || (n.Plan.InPlace() && n.Live.ISOFile == "")
		return recorded || undecided
	case report.CacheBootImage:
		// A cluster that has not chosen its image yet may need any image.
		return n.Image.Volume == layout.BaseVolume(item.Name) || (n.Plan.NeedsImage() && n.Image.Volume == "")
	}
	return false
}

// isDirectoryOf reports whether a directory of programs belongs to a release, for this architecture and any mirror.
func isDirectoryOf(directory, name string) bool {
	directory, _, _ = strings.Cut(directory, "@")
	return name != "" && strings.TrimSuffix(directory, "-"+runtime.GOARCH) == release.Release{Name: name}.Version()
}

// needsImages reports whether a cluster or snapshot uses the images of a stored release.
func needsImages(n state.Snapshot, stored imagecache.StoredRelease, all []imagecache.StoredRelease) bool {
	needed := []string{cmp.Or(n.Generation.Upgraded.Image, n.Release.Image)}
	if upgrade := n.Generation.Upgrade; upgrade.To != "" {
		needed = append(needed, upgrade.Image)
	}
	if stored.Image != "" {
		return slices.Contains(needed, stored.Image)
	}
	// Images of an unknown release may belong to this cluster, if the list of its release's images was not read.
	return n.Generation.Cache.Dir != "" && slices.ContainsFunc(needed, func(image string) bool {
		return image == "" || !slices.ContainsFunc(all, func(h imagecache.StoredRelease) bool { return h.Image == image })
	})
}

// readRecords reads every cluster's record, and returns the URIs of the hypervisors to scan. If the clusters name none,
// it returns the default URI.
func (s *Inventory) readRecords(store state.Store) (uris []string, _ error) {
	names, err := store.Names()
	for _, name := range names {
		cluster, err := store.Read(name)
		if errors.Is(err, state.ErrNoCluster) {
			continue
		} else if err != nil {
			s.Unreadable = cmp.Or(s.Unreadable, err)
			s.Unobserved = append(s.Unobserved, "what cluster "+name+" uses: "+err.Error())
			continue
		}
		r := s.current(cluster)
		s.consumers = append(s.consumers, state.Snapshot{Name: "cluster " + name, Plan: r.Plan, Release: r.Release, Image: r.Image, Live: r.Live, Generation: r.Generation})
		s.objectDownloads["cluster "+name] = r.ObjectDownloads
		for _, snapshot := range r.Snapshots {
			snapshot.Name = "snapshot " + name + "/" + snapshot.Name
			s.consumers = append(s.consumers, snapshot)
		}
		if r.Plan.NAT() && !slices.Contains(uris, r.Libvirt.URI) {
			uris = append(uris, r.Libvirt.URI)
		}
	}
	if len(uris) == 0 {
		uris = []string{labconfig.Default().Libvirt.URI}
	}
	return uris, err
}

func (s *Inventory) addVolumes(ctx context.Context, connect machine.Connect, uri string) error {
	hypervisor, err := connect(uri)
	if err != nil {
		return err
	}
	usage, err := hypervisor.Usage(ctx)
	if err != nil {
		return err
	}
	s.usages = append(s.usages, usage)
	for _, v := range usage.Volumes {
		if layout.IsBaseVolume(v.Name) {
			s.add(report.CacheItem{Kind: report.CacheBaseVolume, Name: v.Name, Path: v.Path, Bytes: v.Bytes},
				func() (bool, error) { return true, hypervisor.DeleteVolume(ctx, v.Pool, v.Name) },
				func(n state.Snapshot) bool { return n.Image.Volume == v.Name })
		}
	}
	return nil
}

func (s *Inventory) addImages(cacheDir string) error {
	store, err := imagecache.Open(cacheDir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, store.Close)
	holdings, err := store.Releases()
	if err != nil {
		return err
	}
	var kept []imagecache.StoredRelease
	for _, h := range holdings {
		item := report.CacheItem{
			Kind:    report.CacheImages,
			Name:    cmp.Or(h.Name, h.Image, "unknown release"),
			Path:    h.Image,
			Bytes:   h.Bytes,
			Partial: h.Image != "" && !h.Complete,
		}
		used := s.add(item, func() (bool, error) { return true, store.Remove(h, kept) }, func(n state.Snapshot) bool {
			return needsImages(n, h, holdings)
		})
		if used {
			kept = append(kept, h)
		}
	}
	return nil
}

// add adds an item and finds what uses it. Users in libvirt are listed only if no cluster or snapshot uses the item.
func (s *Inventory) add(item report.CacheItem, remove func() (bool, error), needs func(state.Snapshot) bool) (used bool) {
	item.UsedBy = []string{}
	for _, n := range s.consumers {
		if needs(n) {
			item.UsedBy = append(item.UsedBy, n.Name)
		}
	}
	for _, usage := range s.usages {
		if len(item.UsedBy) == 0 {
			item.UsedBy = append(item.UsedBy, usage.Users(item.Path)...)
		}
	}
	if len(item.UsedBy) == 0 && s.Unreadable != nil {
		item.UsedBy = []string{"unknown"}
	}
	s.items = append(s.items, Item{item, remove})
	return len(item.UsedBy) > 0
}

// Unused lists the items that nothing uses.
func (s *Inventory) Unused() []Item {
	return slices.DeleteFunc(slices.Clone(s.items), func(item Item) bool { return len(item.UsedBy) > 0 })
}

// Summary returns the inventory as `cache list` shows it.
func (s *Inventory) Summary() report.Cache {
	summary := report.Cache{Items: []report.CacheItem{}, Unobserved: s.Unobserved}
	for _, item := range s.items {
		summary.Items = append(summary.Items, item.CacheItem)
	}
	return summary
}

// Close closes the image store.
func (s *Inventory) Close() {
	for _, closer := range s.closers {
		closer()
	}
}
