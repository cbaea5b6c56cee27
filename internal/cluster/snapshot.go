package cluster

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// maxLayers keeps a disk's chain well within what libvirt and QEMU follow, and its reads quick.
const maxLayers = 32

// Snapshots lists the cluster's snapshots, the oldest first.
func Snapshots(o Options) ([]report.Snapshot, error) {
	cluster, err := o.existing()
	if err != nil {
		return nil, err
	}
	snapshots := []report.Snapshot{}
	for _, snapshot := range cluster.Record().Snapshots {
		snapshots = append(snapshots, snapshot.Summary())
	}
	return snapshots, nil
}

// CreateSnapshot shuts the nodes down, freezes every disk, and starts them again unless the cluster was stopped.
func CreateSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`).MatchString(name) {
		return report.Summary{}, report.Errorf(report.KindUsage, "%.80q cannot name a snapshot", name).
			WithRemedy("Use up to 63 letters, digits, dots, dashes and underscores, and begin with a letter or a digit.")
	}
	held, err := o.take(ctx, "snapshot create")
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	record := held.cluster.Record()
	if err := held.requireInstalled(); err != nil {
		return report.Summary{}, err
	}
	if made := len(record.Snapshots); record.Resume && made > 0 && record.Snapshots[made-1].Name == name && record.Snapshots[made-1].Created.After(record.Stopped) {
		// An earlier run was cut short after it had made the snapshot.
		return held.start(ctx, nil)
	}
	if err := refuseSnapshot(record, name); err != nil {
		return report.Summary{}, err
	}
	resume := record.Stopped.IsZero() || record.Resume
	outcomes, err := held.stop(ctx, resume, append(held.world.StopMachines(false), held.world.Freeze(name, held.world.StartBy(ctx))))
	if err != nil || !resume {
		return held.summarise(outcomes), err
	}
	return held.start(ctx, outcomes)
}

func refuseSnapshot(record state.Record, name string) error {
	if _, taken := record.Snapshot(name); taken {
		return report.Errorf(report.KindUsage, "there is a snapshot named %s", name).WithRemedy("Choose another name, or run `upikit snapshot delete %s` first.", name)
	}
	if len(record.Leaving) > 0 {
		return report.Errorf(report.KindUsage, "%s is being removed", record.Leaving[0].Name).WithRemedy("Run `upikit up` to finish that.")
	}
	if i := slices.IndexFunc(record.Plan.Members(), func(n report.Node) bool { return n.External }); i >= 0 {
		return report.Errorf(report.KindUsage, "a snapshot holds all nodes or none, and %s is external", record.Plan.Members()[i].Name)
	}
	for _, below := range record.Generation.Below {
		if len(below) >= maxLayers {
			return report.Errorf(report.KindUsage, "the disks rest on %d snapshots, which is the limit", len(below)).
				WithRemedy("Restore an earlier one, or run `upikit rebuild`.")
		}
	}
	return nil
}

// RestoreSnapshot takes the cluster back to a snapshot, with the nodes that it had then, and starts it.
func RestoreSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	held, snapshot, err := o.takeWithSnapshot(ctx, "snapshot restore", name)
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	record := held.cluster.Record()
	caveat := ""
	if !snapshot.StartBy.IsZero() && time.Now().After(snapshot.StartBy) {
		caveat = "The snapshot's certificates ran out on " + snapshot.StartBy.Local().Format(time.DateOnly) + ", and it may not recover. "
	}
	if err := o.ask("%sTake cluster %s back to %s, and lose all that has changed since?", caveat, record.Plan.Cluster, snapshot.Created.Local().Format(time.DateTime)); err != nil {
		return report.Summary{}, err
	}
	outcomes, err := engine.Run(ctx, []engine.Step{held.world.Become("restore", "Go back to the snapshot", record.Restored(snapshot))}, held.emitStep)
	if err != nil {
		return report.Summary{}, err
	}
	return held.start(ctx, outcomes)
}

// DeleteSnapshot forgets a snapshot, and deletes what only it needed.
func DeleteSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	held, _, err := o.takeWithSnapshot(ctx, "snapshot delete", name)
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	if err := o.ask("Delete snapshot %s?", name); err != nil {
		return report.Summary{}, err
	}
	err = held.cluster.Update(func(r *state.Record) {
		r.Snapshots = slices.DeleteFunc(r.Snapshots, func(s state.Snapshot) bool { return s.Name == name })
	})
	if err != nil {
		return report.Summary{}, err
	}
	summary := held.summarise([]report.Step{})
	summary.Changed = true
	return summary, held.world.Sweep(ctx)
}

func (o Options) takeWithSnapshot(ctx context.Context, command, name string) (*holding, state.Snapshot, error) {
	held, err := o.take(ctx, command)
	if err != nil {
		return nil, state.Snapshot{}, err
	}
	record := held.cluster.Record()
	if snapshot, found := record.Snapshot(name); found {
		return held, snapshot, nil
	}
	held.release()
	missing := report.Errorf(report.KindUsage, "cluster %s has no snapshot named %.80q", record.Plan.Cluster, name).WithRemedy("`upikit snapshot create NAME` makes one.")
	var names []string
	for _, snapshot := range record.Snapshots {
		names = append(names, snapshot.Name)
		missing.Remedy = "It has " + strings.Join(names, ", ") + "."
	}
	return nil, state.Snapshot{}, missing
}
