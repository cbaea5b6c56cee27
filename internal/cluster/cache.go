package cluster

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster/cachegc"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// FillCache downloads everything that an installation of the selected cluster needs. If there is no cluster and no
// install-config, it uses the default configuration.
func FillCache(ctx context.Context, o Options) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	began := time.Now()
	record, in, _, err := c.loadOrDefaults(ctx)
	if err != nil {
		return report.Summary{}, err
	}
	// Use the release that `rebuild` would install.
	record = currentRecord(ctx, c, record).ForReinstall()
	if o.Release != "" {
		record.Release = state.Release{}
	}
	built, _, err := in.Plan(record, config.Host{})
	if err == nil {
		err = c.platform.requireRoot("cache fill", "write to the cache that `up` uses")
	}
	if err != nil {
		return report.Summary{}, err
	}
	in.Pin(&record, built)
	outcomes, filled, err := c.runFillSteps(ctx, in, record)
	if err != nil {
		return report.Summary{}, err
	}
	if _, inexact := release.Parse(in.Lab.Release); inexact != nil && !filled.OwnInstaller {
		err = c.cache(in.Lab.ReleaseURL).Remember(ctx, in.Lab.Release, filled.Name)
	}
	if !in.Lab.Cache {
		c.report.Findings(report.Finding{
			Severity: report.SeverityWarning,
			ID:       string(warning.CacheOff),
			Message:  "the nodes will not use these images, because the image cache is disabled",
			Remedy:   "Set `cache: true` in lab.yaml.",
		})
	}
	seconds := time.Since(began).Round(time.Millisecond).Seconds()
	return report.Summary{Cluster: built.Cluster, Release: filled.Name, Changed: true, Steps: outcomes, Seconds: seconds}, err
}

// runFillSteps runs the download steps on a temporary record that is never saved.
func (c *command) runFillSteps(ctx context.Context, in config.Inputs, record state.Record) ([]report.Step, state.Release, error) {
	scratch, err := os.MkdirTemp("", "upikit-fill-")
	if err != nil {
		return nil, state.Release{}, err
	}
	defer os.RemoveAll(scratch)
	cluster, err := state.Store(scratch).Open(record.Plan.Cluster, "cache fill")
	if !errors.Is(err, state.ErrNoCluster) {
		return nil, state.Release{}, err
	}
	defer cluster.Close()
	draft := cluster.Draft(record)
	outcomes, err := engine.Run(ctx, c.install(draft, in).Fill(), c.report.Step)
	return outcomes, draft.Record().Release, err
}

// ListCache lists the items that are cached between installations, and what uses each of them.
func ListCache(ctx context.Context, o Options) (report.Cache, error) {
	c := newCommand(ctx, o)
	defer c.close()
	inventory, err := c.cacheInventory(ctx)
	if err != nil {
		return report.Cache{}, err
	}
	defer inventory.Close()
	return inventory.Summary(), nil
}

func (c *command) cacheInventory(ctx context.Context) (*cachegc.Inventory, error) {
	current := func(cluster *state.Cluster) state.Record { return releaseTracker{c, cluster}.current(ctx) }
	return cachegc.Scan(ctx, c.store, current, c.cache(""), c.libvirt.Get)
}

// PruneCache deletes the unused cache items after confirmation, and returns the items that it deleted.
func PruneCache(ctx context.Context, o Options) (report.Cache, error) {
	c := newCommand(ctx, o)
	defer c.close()
	if err := c.platform.requireRoot("cache prune", "find and delete the unused items in the cache"); err != nil {
		return report.Cache{}, err
	}
	shown, err := c.cacheInventory(ctx)
	if err != nil {
		return report.Cache{}, err
	}
	defer shown.Close()
	unused := shown.Unused()
	removed := report.Cache{Items: []report.CacheItem{}, Unobserved: shown.Unobserved}
	if shown.Unreadable != nil || len(unused) == 0 {
		return removed, shown.Unreadable
	}
	err = c.confirm("Delete the %d unused items that `upikit cache list` shows, including releases that were downloaded in advance?", len(unused))
	if err != nil {
		return removed, err
	}
	// Lock every cluster, because a running installation needs items that are not in its record yet.
	unlock, err := c.lockAll(ctx)
	defer unlock()
	if err != nil {
		return removed, err
	}
	now, err := c.cacheInventory(ctx)
	if err != nil {
		return removed, err
	}
	defer now.Close()
	if now.Unreadable != nil {
		return removed, now.Unreadable
	}
	for _, item := range now.Unused() {
		if !slices.ContainsFunc(unused, func(d cachegc.Item) bool { return d.Kind == item.Kind && d.Path == item.Path }) {
			continue
		}
		if gone, err := item.Remove(); err != nil {
			return removed, report.Errorf(report.KindHost, "cannot delete %s %s: %w", item.Kind, item.Name, err)
		} else if gone {
			removed.Items = append(removed.Items, item.CacheItem)
		}
	}
	return removed, nil
}

// lockAll locks every cluster and prevents new clusters from being planned. The caller must call unlock even after an
// error.
func (c *command) lockAll(ctx context.Context) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, releaseLock := range held {
			releaseLock()
		}
	}
	planning, err := c.store.LockSubnets(ctx)
	if err != nil {
		return unlock, err
	}
	held = append(held, planning)
	names, err := c.store.Names()
	for _, name := range names {
		cluster, err := c.store.Open(name, "cache prune")
		if cluster == nil {
			return unlock, err
		}
		held = append(held, cluster.Close)
	}
	return unlock, err
}
