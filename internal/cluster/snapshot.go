package cluster

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// maxSnapshots keeps a disk's chain of layers well within what libvirt and QEMU follow, and its reads quick.
const maxSnapshots = 32

// Snapshots lists the cluster's snapshots, the oldest first.
func Snapshots(ctx context.Context, o Options) ([]report.Snapshot, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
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
	c := begin(ctx, o)
	defer c.close()
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`).MatchString(name) {
		return report.Summary{}, report.Errorf(report.KindUsage, "%.80q cannot name a snapshot", name).
			WithRemedy("Use up to 63 letters, digits, dots, dashes and underscores, and begin with a letter or a digit.")
	}
	s, err := c.openExisting(ctx, "snapshot create")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	if err := s.requireInstalled(); err != nil {
		return report.Summary{}, err
	}
	if made := len(record.Snapshots); record.Resume && made > 0 && record.Snapshots[made-1].Name == name && record.Snapshots[made-1].Created.After(record.Stopped) {
		// An earlier run was cut short after it had made the snapshot.
		return s.runStart(ctx, nil)
	}
	if err := refuseSnapshot(record, name); err != nil {
		return report.Summary{}, err
	}
	if err := s.runtime.Disks.RequireFreezable(ctx); err != nil {
		return report.Summary{}, err
	}
	resume := record.Stopped.IsZero() || record.Resume
	outcomes, err := s.stop(ctx, resume, s.runtime.Snapshot(name, s.runtime.Waiter.StartBy(ctx)))
	if err != nil || !resume {
		return s.summarise(outcomes), err
	}
	return s.runStart(ctx, outcomes)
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
	// A snapshot that the disks do not rest on adds nothing to their chains.
	inChain := slices.DeleteFunc(slices.Clone(record.Snapshots), func(snapshot state.Snapshot) bool {
		return !isSubset(snapshot.Generation.FrozenLayers(), record.Generation.FrozenLayers())
	})
	if len(inChain) >= maxSnapshots {
		return report.Errorf(report.KindUsage, "snapshot limit reached (%d)", maxSnapshots).
			WithRemedy("Delete one that you no longer need, such as with `upikit snapshot delete %s`.", inChain[0].Name)
	}
	return nil
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}

// RestoreSnapshot takes the cluster back to a snapshot, with the nodes that it had then, and starts it.
func RestoreSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	s, snapshot, err := c.openWithSnapshot(ctx, "snapshot restore", name)
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	caveat := ""
	if !snapshot.StartBy.IsZero() && time.Now().After(snapshot.StartBy) {
		caveat = "The snapshot's certificates ran out on " + snapshot.StartBy.Local().Format(time.DateOnly) + ", and it may not recover. "
	}
	if err := c.ask("%sTake cluster %s back to %s, and lose all that has changed since%s?", caveat, record.Plan.Cluster, snapshot.Created.Local().Format(time.DateTime), virshSnapshots(ctx, s.runtime.Disks)); err != nil {
		return report.Summary{}, err
	}
	outcomes, err := s.run(ctx, s.runtime.Restore(snapshot))
	if err != nil {
		return report.Summary{}, err
	}
	return s.runStart(ctx, outcomes)
}

// DeleteSnapshot forgets a snapshot, and frees the space that only it needed.
func DeleteSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	s, _, err := c.openWithSnapshot(ctx, "snapshot delete", name)
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	if err := c.ask("Delete snapshot %s?", name); err != nil {
		return report.Summary{}, err
	}
	err = s.cluster.Update(func(r *state.Record) {
		r.Snapshots = slices.DeleteFunc(r.Snapshots, func(s state.Snapshot) bool { return s.Name == name })
	})
	if err != nil {
		return report.Summary{}, err
	}
	outcomes, err := s.run(ctx, s.runtime.Merge())
	return s.summarise(outcomes), err
}

// openWithSnapshot also checks the disks against the record, before anyone is asked to give up data.
func (c *command) openWithSnapshot(ctx context.Context, command, name string) (*session, state.Snapshot, error) {
	s, err := c.openExisting(ctx, command)
	if err != nil {
		return nil, state.Snapshot{}, err
	}
	err = requireSnapshot(s.cluster.Record(), name)
	if err == nil {
		err = s.runtime.Disks.Sweep(ctx)
	}
	if err != nil {
		s.release()
		return nil, state.Snapshot{}, err
	}
	snapshot, _ := s.cluster.Record().Snapshot(name)
	return s, snapshot, nil
}

func requireSnapshot(record state.Record, name string) error {
	if _, found := record.Snapshot(name); found {
		return nil
	}
	missing := report.Errorf(report.KindUsage, "cluster %s has no snapshot named %.80q", record.Plan.Cluster, name)
	if len(record.Snapshots) == 0 {
		return missing.WithRemedy("`upikit snapshot create NAME` makes one.")
	}
	return missing.WithRemedy("It has %s.", strings.Join(record.SnapshotNames(), ", "))
}

// virshSnapshots continues a question about losing the nodes' data. It is "" if nobody has made a snapshot with virsh.
func virshSnapshots(ctx context.Context, disks machine.Disks) string {
	names := disks.VirshSnapshots(ctx)
	if len(names) == 0 {
		return ""
	}
	return ", and the snapshots made with virsh (" + strings.Join(names, ", ") + ")"
}
