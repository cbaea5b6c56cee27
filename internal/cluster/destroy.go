package cluster

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Destroy removes all that was made for the cluster, once consent agrees. The caches and
// the base volume stay. It succeeds only if libvirt then has nothing of a cluster of that name.
// With orphans it also removes what libvirt has of other clusters of that name. That is
// not the default, since those may be alive in another state directory.
func Destroy(ctx context.Context, o Options, orphans bool) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	began := time.Now()
	name, err := c.loader.Name(ctx)
	summary := report.Summary{Cluster: name, Steps: []report.Step{}}
	if errors.Is(err, ErrNothingHere) && !orphans {
		return summary, c.requireNothingLeft(ctx, "", c.labHypervisors(ctx))
	}
	if err != nil {
		return summary, err
	}
	paths, err := c.store.Paths(name)
	if err != nil {
		return summary, err
	}
	if !config.Present(string(paths)) && !orphans {
		return summary, cmp.Or(c.requireNotRenamed(name), c.requireNothingLeft(ctx, name, c.labHypervisors(ctx)))
	}
	if err := c.platform.requireRoot("destroy", "remove the network, the machines and the services"); err != nil {
		return summary, err
	}
	cluster, opening := c.store.Open(name, "destroy")
	if cluster == nil {
		return summary, opening
	}
	defer cluster.Close()
	records, err := c.toDestroy(ctx, cluster, name, opening, orphans)
	if err != nil {
		return summary, err
	}
	summary.Changed = len(records) > 0 || errors.Is(opening, state.ErrDamaged)
	if summary.Changed {
		if err := c.agreeToDestroy(ctx, name, cluster); err != nil {
			return summary, err
		}
	}
	hypervisors := cluster.Record().Hypervisors()
	if opening == nil {
		// The mark only guards a later `up`. A full disk must not stop the command that frees it.
		_ = cluster.Update(func(r *state.Record) { r.Destroying = true })
	} else {
		hypervisors = c.knownHypervisors(ctx, cluster)
	}
	for _, record := range records {
		outcomes, err := c.undo(ctx, state.View(paths, record))
		if err != nil {
			return summary, err
		}
		summary.Release = record.RunningVersion()
		summary.Steps = append(summary.Steps, outcomes...)
	}
	summary.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	if err := cluster.Remove(); err != nil {
		return summary, err
	}
	return summary, c.requireNothingLeft(ctx, name, hypervisors)
}

func (c *command) agreeToDestroy(ctx context.Context, name string, cluster *state.Cluster) error {
	record := cluster.Record()
	if record.Plan.Cluster == "" {
		return c.ask("Destroy cluster %s, all data on its nodes and any snapshots?", name)
	}
	snapshots := ""
	if len(record.Snapshots) > 0 {
		snapshots = ", with its snapshots (" + strings.Join(record.SnapshotNames(), ", ") + ")"
	}
	if len(record.Ledger) > 0 {
		snapshots += virshSnapshots(ctx, c.runtime(cluster).Disks)
	}
	return c.ask("Destroy cluster %s (made from %s) and all data on its nodes%s?", name, record.Sources.Dir(), snapshots)
}

// toDestroy lists the records to undo: the cluster's own, or what libvirt's owner metadata gives in its place.
func (c *command) toDestroy(ctx context.Context, cluster *state.Cluster, name string, opening error, orphans bool) ([]state.Record, error) {
	var records []state.Record
	var err error
	switch {
	case opening == nil:
		records = append(records, cluster.Record())
	case errors.Is(opening, state.ErrDamaged) && cluster.SpareID() == "":
		if !orphans {
			return nil, report.Errorf(report.KindHost, "the state of cluster %s is damaged, and its id is lost too", name).
				WithRemedy("`upikit destroy --orphans` removes what libvirt has of every cluster of that name.")
		}
	case errors.Is(opening, state.ErrDamaged):
		c.report.Note("", "the cluster's state is damaged; going by libvirt's owner metadata")
		records, err = c.recoverRecords(ctx, name, cluster.SpareID(), c.knownHypervisors(ctx, cluster))
	}
	if err != nil || !orphans {
		return records, err
	}
	others, err := c.recoverRecords(ctx, name, "", c.knownHypervisors(ctx, cluster))
	for _, other := range others {
		if len(records) == 0 || other.ID != records[0].ID {
			records = append(records, other)
		}
	}
	return records, err
}

func (c *command) undo(ctx context.Context, cluster *state.Cluster) ([]report.Step, error) {
	record := cluster.Record()
	if len(record.Ledger) == 0 && record.Plan.NAT() {
		// The network is entered before anything is made, so libvirt need not even be running.
		return nil, nil
	}
	return engine.Undo(ctx, c.runtime(cluster).Destroy(), func(report.Step) {})
}
