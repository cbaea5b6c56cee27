package cluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// FillCache fetches all that an install of the cluster at hand would download. With none at hand it does so for the default one.
func FillCache(ctx context.Context, o Options) (report.Summary, error) {
	began := time.Now()
	record, _, err := o.recorded()
	var in inputs
	if errors.Is(err, ErrNothingAtHand) {
		record = state.New()
		in, err = o.defaultInputs()
		in.lab.Installer = cmp.Or(program(o.Installer), in.lab.Installer)
	} else if err == nil {
		in, err = o.read(record)
	}
	if err != nil {
		return report.Summary{}, err
	}
	// The release is the one that `rebuild` would install.
	if record = record.Renewed(); o.Release != "" {
		record.Release = state.Release{}
	}
	built, _, err := o.plan(in, record, nil)
	if err == nil {
		err = host.RequireRoot("cache fill", "write the cache that `up` reads")
	}
	if err != nil {
		return report.Summary{}, err
	}
	pin(&record, in, built)
	outcomes, filled, err := o.fill(ctx, in, record)
	if err != nil {
		return report.Summary{}, err
	}
	if _, inexact := release.Parse(in.lab.Release); inexact != nil && !filled.OwnInstaller {
		err = o.cache(in.lab.ReleaseURL).Remember(ctx, in.lab.Release, filled.Name)
	}
	if !in.lab.Cache {
		o.emitFindings([]report.Finding{{Severity: report.SeverityWarning, Message: "the nodes will not use these images, since the image cache is off", Remedy: "Set `cache: true` in lab.yaml."}})
	}
	return report.Summary{Cluster: built.Cluster, Release: filled.Name, Changed: true, Steps: outcomes, Seconds: time.Since(began).Round(time.Millisecond).Seconds()}, err
}

// fill runs its steps on a record that is never stored.
func (o Options) fill(ctx context.Context, in inputs, record state.Record) ([]report.Step, state.Release, error) {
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
	outcomes, err := engine.Run(ctx, o.world(draft, in, connect(ctx, in.lab.Libvirt.URI)).Fill(), o.emitStep)
	return outcomes, draft.Record().Release, err
}

// ListCache says what is kept between installs, and what uses it.
func ListCache(ctx context.Context, o Options) (report.Cache, error) {
	stock, err := o.takeStock(ctx)
	defer stock.close()
	return stock.summary(), err
}

// PruneCache removes what nothing uses, once consent agrees, and returns that.
func PruneCache(ctx context.Context, o Options) (report.Cache, error) {
	if err := host.RequireRoot("cache prune", "see what uses the cache, and remove the rest"); err != nil {
		return report.Cache{}, err
	}
	shown, err := o.takeStock(ctx)
	defer shown.close()
	doomed, removed := shown.unused(), report.Cache{Items: []report.CacheItem{}, Unobserved: shown.unobserved}
	if err = errors.Join(err, shown.unreadable); err != nil || len(doomed) == 0 {
		return removed, err
	}
	if err := o.ask("Remove the %d unused items that `upikit cache list` shows, releases that were fetched ahead included?", len(doomed)); err != nil {
		return removed, err
	}
	// An install that is under way needs things that its record does not name yet.
	unlock, err := o.lockAll(ctx)
	defer unlock()
	if err != nil {
		return removed, err
	}
	now, err := o.takeStock(ctx)
	defer now.close()
	if err = errors.Join(err, now.unreadable); err != nil {
		return removed, err
	}
	for _, item := range now.unused() {
		if !slices.ContainsFunc(doomed, func(d stocked) bool { return d.Kind == item.Kind && d.Path == item.Path }) {
			continue
		}
		if gone, err := item.remove(); err != nil {
			return removed, report.Errorf(report.KindHost, "remove %s %s: %w", item.Kind, item.Name, err)
		} else if gone {
			removed.Items = append(removed.Items, item.CacheItem)
		}
	}
	return removed, nil
}

// lockAll keeps every cluster from changing, and a new one from being planned. The caller unlocks even after an error.
func (o Options) lockAll(ctx context.Context) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, letGo := range held {
			letGo()
		}
	}
	planning, err := o.store().LockSubnets(ctx)
	if err != nil {
		return unlock, err
	}
	held = append(held, planning)
	names, err := o.store().Names()
	for _, name := range names {
		cluster, err := o.store().Open(name, "cache prune")
		if cluster == nil {
			return unlock, err
		}
		held = append(held, cluster.Close)
	}
	return unlock, err
}
