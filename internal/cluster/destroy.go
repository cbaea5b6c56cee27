package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// Destroy removes all that was made for the cluster, once consent agrees. The caches and
// the base volume stay. Where there is no such cluster it succeeds and changes nothing.
func Destroy(ctx context.Context, o Options, consent func(report.Cluster) error) (report.Summary, error) {
	began := time.Now()
	name, err := o.name()
	if errors.Is(err, ErrNothingAtHand) {
		return report.Summary{Steps: []report.Step{}}, nil
	}
	if err != nil {
		return report.Summary{}, err
	}
	paths, err := o.store().Paths(name)
	if err != nil || !present(string(paths)) {
		return report.Summary{Cluster: name, Steps: []report.Step{}}, err
	}
	if err := host.RequireRoot("destroy", "remove the network, the machines and the services"); err != nil {
		return report.Summary{}, err
	}
	cluster, err := o.store().Open(name, "destroy")
	if cluster != nil {
		defer cluster.Close()
	}
	if errors.Is(err, state.ErrNoCluster) {
		return report.Summary{Cluster: name, Steps: []report.Step{}}, cluster.Remove()
	}
	if err != nil {
		return report.Summary{}, err
	}
	record := cluster.Record()
	if err := consent(record.Summary()); err != nil {
		return report.Summary{}, err
	}
	// The mark only guards a later `up`. A full disk must not stop the command that frees it.
	_ = cluster.Update(func(r *state.Record) { r.Destroying = true })

	libvirt := connect(ctx, record.Libvirt.URI)
	defer libvirt.close()
	all := (&steps.World{State: cluster, Libvirt: libvirt.get, Emit: o.emit}).Up()
	if len(record.Ledger) == 0 {
		// Nothing is made before it is in the ledger, so libvirt need not even be running.
		all = nil
	}
	outcomes, err := step.Undo(ctx, all, func(report.Step) {})
	if err != nil {
		return report.Summary{}, err
	}
	summary := summarise(record, append([]report.Step{}, outcomes...), began)
	summary.Changed = true
	return summary, cluster.Remove()
}
