package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Destroy removes all that was made for the cluster, once consent agrees. The caches and
// the base volume stay. Where there is no such cluster it succeeds and changes nothing.
// With orphans it also removes what libvirt has of other clusters of that name. That is
// not the default, since those may be alive in another state directory.
func Destroy(ctx context.Context, o Options, orphans bool) (report.Summary, error) {
	began := time.Now()
	name, err := o.name()
	summary := report.Summary{Cluster: name, Steps: []report.Step{}}
	if errors.Is(err, ErrNothingAtHand) && !orphans {
		return summary, nil
	}
	if err != nil {
		return summary, err
	}
	paths, err := o.store().Paths(name)
	if err != nil || !present(string(paths)) && !orphans {
		return summary, err
	}
	if err := host.RequireRoot("destroy", "remove the network, the machines and the services"); err != nil {
		return summary, err
	}
	cluster, opening := o.store().Open(name, "destroy")
	if cluster == nil {
		return summary, opening
	}
	defer cluster.Close()
	records, err := o.doomed(ctx, cluster, name, opening, orphans)
	if err != nil {
		return summary, err
	}
	summary.Changed = len(records) > 0 || errors.Is(opening, state.ErrDamaged)
	if summary.Changed {
		if err := o.ask("Destroy cluster %s and all data on its nodes?", name); err != nil {
			return summary, err
		}
	}
	if opening == nil {
		// The mark only guards a later `up`. A full disk must not stop the command that frees it.
		_ = cluster.Update(func(r *state.Record) { r.Destroying = true })
	}
	for _, record := range records {
		outcomes, err := o.undo(ctx, state.View(paths, record))
		if err != nil {
			return summary, err
		}
		summary.Release, summary.Steps = record.Release.Name, append(summary.Steps, outcomes...)
	}
	summary.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return summary, cluster.Remove()
}

// doomed lists the records to undo: the cluster's own, or what libvirt's owner metadata gives in its place.
func (o Options) doomed(ctx context.Context, cluster *state.Cluster, name string, opening error, orphans bool) ([]state.Record, error) {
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
		o.emit(report.Event{Type: report.EventNote, Message: "the cluster's state is damaged; going by libvirt's owner metadata"})
		records, err = o.recoverRecords(ctx, name, cluster.SpareID(), cluster.SpareHosts())
	}
	if err != nil || !orphans {
		return records, err
	}
	others, err := o.recoverRecords(ctx, name, "", cluster.SpareHosts())
	for _, other := range others {
		if len(records) == 0 || other.ID != records[0].ID {
			records = append(records, other)
		}
	}
	return records, err
}

func (o Options) undo(ctx context.Context, cluster *state.Cluster) ([]report.Step, error) {
	record := cluster.Record()
	if len(record.Ledger) == 0 && record.Plan.NAT() {
		// The network is entered before anything is made, so libvirt need not even be running.
		return nil, nil
	}
	libvirt := connect(ctx, record.Libvirt.URI)
	defer libvirt.close()
	world := &steps.World{State: cluster, Store: o.store(), Libvirt: libvirt.at, Emit: o.emit}
	return engine.Undo(ctx, world.Up(), func(report.Step) {})
}
