package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

var baseVolume = regexp.MustCompile(`^upikit-base-[0-9a-f]{16}\.qcow2$`)

// stock is all that is kept between installs.
type stock struct {
	items []stocked
	// needs has each cluster as it is and as its snapshots have it, named as a user of things.
	needs      []state.Snapshot
	usages     []vm.Usage
	unobserved []string
	// unreadable is why some record could not be read, which leaves nothing known to be unused.
	unreadable error
	closers    []func()
}

type stocked struct {
	report.CacheItem
	remove func() (bool, error)
}

func (o Options) takeStock(ctx context.Context) (*stock, error) {
	s := &stock{}
	uris, err := s.readRecords(o.store())
	if err != nil {
		return s, err
	}
	for _, uri := range uris {
		if err := s.addVolumes(ctx, uri); err != nil {
			s.unobserved = append(s.unobserved, "the base volumes: "+err.Error())
		}
	}
	if err := s.addImages(o.cacheDir()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.unobserved = append(s.unobserved, "the container images: "+err.Error())
	}
	cache := o.cache("")
	downloads, err := cache.Downloads()
	for _, item := range downloads {
		s.add(item, func() (bool, error) { return cache.Remove(item) }, func(n state.Snapshot) bool { return needsDownload(n, item) })
	}
	slices.SortStableFunc(s.items, func(a, b stocked) int { return cmp.Compare(a.Kind, b.Kind) })
	return s, cmp.Or(ctx.Err(), err)
}

// needsDownload goes by names within the cache, which may be reached by another path than when it was recorded.
func needsDownload(n state.Snapshot, item report.CacheItem) bool {
	switch name := filepath.Base(item.Path); item.Kind {
	case report.CachePrograms:
		return name == filepath.Base(filepath.Dir(n.Release.Installer)) || name == filepath.Base(filepath.Dir(n.Release.Client))
	case report.CacheLiveSystem:
		return slices.Contains([]string{filepath.Base(n.Live.Kernel), filepath.Base(n.Live.Initramfs), filepath.Base(n.Live.Rootfs)}, name) ||
			n.Plan.NeedsLive() && n.Live.Source == ""
	case report.CacheBootImage:
		// A cluster that has not chosen its image yet may need any.
		return n.Image.Volume == "upikit-base-"+item.Name+".qcow2" || n.Plan.NeedsImage() && n.Image.Volume == ""
	}
	return false
}

// readRecords returns the hypervisors to look at: the clusters', or with no cluster the default one.
func (s *stock) readRecords(store state.Store) (uris []string, _ error) {
	names, err := store.Names()
	for _, name := range names {
		cluster, err := store.Read(name)
		if errors.Is(err, state.ErrNoCluster) {
			continue
		} else if err != nil {
			s.unreadable = cmp.Or(s.unreadable, err)
			s.unobserved = append(s.unobserved, err.Error())
			continue
		}
		r := cluster.Record()
		s.needs = append(s.needs, state.Snapshot{Name: "cluster " + name, Plan: r.Plan, Release: r.Release, Image: r.Image, Live: r.Live, Generation: r.Generation})
		for _, snapshot := range r.Snapshots {
			snapshot.Name = "snapshot " + name + "/" + snapshot.Name
			s.needs = append(s.needs, snapshot)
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

func (s *stock) addVolumes(ctx context.Context, uri string) error {
	libvirt := connect(ctx, uri)
	s.closers = append(s.closers, libvirt.close)
	hypervisor, err := libvirt.get()
	if err != nil {
		return err
	}
	usage, err := hypervisor.Usage(ctx)
	if err != nil {
		return err
	}
	s.usages = append(s.usages, usage)
	for _, v := range usage.Volumes {
		if baseVolume.MatchString(v.Name) {
			s.add(report.CacheItem{Kind: report.CacheBaseVolume, Name: v.Name, Path: v.Path, Bytes: v.Bytes},
				func() (bool, error) { return true, hypervisor.DeleteVolume(ctx, v.Pool, v.Name) },
				func(n state.Snapshot) bool { return n.Image.Volume == v.Name })
		}
	}
	return nil
}

func (s *stock) addImages(cacheDir string) error {
	store, err := imagecache.Open(cacheDir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, store.Close)
	holdings, err := store.Holdings()
	if err != nil {
		return err
	}
	var kept []imagecache.Holding
	for _, h := range holdings {
		item := report.CacheItem{Kind: report.CacheImages, Name: cmp.Or(h.Name, h.Image, "of no known release"), Path: h.Image, Bytes: h.Bytes, Partial: h.Image != "" && !h.Whole}
		used := s.add(item, func() (bool, error) { return true, store.Remove(h, kept) }, func(n state.Snapshot) bool {
			if h.Image != "" {
				return n.Release.Image == h.Image
			}
			// The rest may be those of a release whose list of images could not be read.
			return n.Generation.Cache.Dir != "" && !slices.ContainsFunc(holdings, func(h imagecache.Holding) bool { return h.Image == n.Release.Image })
		})
		if used {
			kept = append(kept, h)
		}
	}
	return nil
}

// add finds an item's users. libvirt's are named only where no record accounts for it.
func (s *stock) add(item report.CacheItem, remove func() (bool, error), needs func(state.Snapshot) bool) (used bool) {
	item.UsedBy = []string{}
	for _, n := range s.needs {
		if needs(n) {
			item.UsedBy = append(item.UsedBy, n.Name)
		}
	}
	for _, usage := range s.usages {
		if len(item.UsedBy) == 0 {
			item.UsedBy = append(item.UsedBy, usage.Users(item.Path)...)
		}
	}
	if len(item.UsedBy) == 0 && s.unreadable != nil {
		item.UsedBy = []string{"unknown"}
	}
	s.items = append(s.items, stocked{item, remove})
	return len(item.UsedBy) > 0
}

func (s *stock) unused() []stocked {
	return slices.DeleteFunc(slices.Clone(s.items), func(item stocked) bool { return len(item.UsedBy) > 0 })
}

func (s *stock) summary() report.Cache {
	summary := report.Cache{Items: []report.CacheItem{}, Unobserved: s.unobserved}
	for _, item := range s.items {
		summary.Items = append(summary.Items, item.CacheItem)
	}
	return summary
}

func (s *stock) close() {
	for _, closer := range s.closers {
		closer()
	}
}
