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

// FillCache fetches all that an install of the chosen cluster would download. With none, it does so for the default one.
func FillCache(ctx context.Context, o Options) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	began := time.Now()
	record, in, _, err := c.loadOrDefaults(ctx)
	if err != nil {
		return report.Summary{}, err
	}
	// The release is the one that `rebuild` would install.
	record = record.Renewed()
	if o.Release != "" {
		record.Release = state.Release{}
	}
	built, _, err := in.Plan(record, config.Host{})
	if err == nil {
		err = c.platform.requireRoot("cache fill", "write the cache that `up` reads")
	}
	if err != nil {
		return report.Summary{}, err
	}
	in.Pin(&record, built)
	outcomes, filled, err := c.fill(ctx, in, record)
	if err != nil {
		return report.Summary{}, err
	}
	if _, inexact := release.Parse(in.Lab.Release); inexact != nil && !filled.OwnInstaller {
		err = c.cache(in.Lab.ReleaseURL).Remember(ctx, in.Lab.Release, filled.Name)
	}
	if !in.Lab.Cache {
		c.report.Findings(report.Finding{Severity: report.SeverityWarning, ID: string(warning.CacheOff), Message: "the nodes will not use these images, since the image cache is off", Remedy: "Set `cache: true` in lab.yaml."})
	}
	return report.Summary{Cluster: built.Cluster, Release: filled.Name, Changed: true, Steps: outcomes, Seconds: time.Since(began).Round(time.Millisecond).Seconds()}, err
}

// fill runs its steps on a record that is never stored.
func (c *command) fill(ctx context.Context, in config.Inputs, record state.Record) ([]report.Step, state.Release, error) {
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

// ListCache says what is kept between installs, and what uses it.
func ListCache(ctx context.Context, o Options) (report.Cache, error) {
	c := begin(ctx, o)
	defer c.close()
	inventory, err := c.cacheInventory(ctx)
	if err != nil {
		return report.Cache{}, err
	}
	defer inventory.Close()
	return inventory.Summary(), nil
}

func (c *command) cacheInventory(ctx context.Context) (*cachegc.Inventory, error) {
	return cachegc.Take(ctx, c.store, c.cache(""), c.libvirt.At)
}

// PruneCache removes what nothing uses, once consent agrees, and returns that.
func PruneCache(ctx context.Context, o Options) (report.Cache, error) {
	c := begin(ctx, o)
	defer c.close()
	if err := c.platform.requireRoot("cache prune", "see what uses the cache, and remove the rest"); err != nil {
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
	if err := c.ask("Remove the %d unused items that `upikit cache list` shows, releases that were fetched ahead included?", len(unused)); err != nil {
		return removed, err
	}
	// An install that is under way needs things that its record does not name yet.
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
			return removed, report.Errorf(report.KindHost, "remove %s %s: %w", item.Kind, item.Name, err)
		} else if gone {
			removed.Items = append(removed.Items, item.CacheItem)
		}
	}
	return removed, nil
}

// lockAll keeps every cluster from changing, and a new one from being planned. The caller unlocks even after an error.
func (c *command) lockAll(ctx context.Context) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, letGo := range held {
			letGo()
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
