package cluster

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// maxSnapshots keeps a disk's backing chain well within the limits of libvirt and QEMU, and keeps reads fast.
const maxSnapshots = 32

// Snapshots lists the cluster's snapshots, the oldest first.
func Snapshots(ctx context.Context, o Options) ([]report.Snapshot, error) {
	c := newCommand(ctx, o)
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

// CreateSnapshot shuts the nodes down and takes a snapshot of every disk. It then starts the nodes again, unless the
// cluster was already stopped.
func CreateSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	return createSnapshot(ctx, o, name, report.SnapshotDisks)
}

// CreateMemorySnapshot pauses the nodes and takes a snapshot of their memory and disks. It then resumes the nodes,
// unless the cluster was already suspended.
func CreateMemorySnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	return createSnapshot(ctx, o, name, report.SnapshotMemory)
}

func createSnapshot(ctx context.Context, o Options, name string, kind report.SnapshotKind) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`).MatchString(name) {
		return report.Summary{}, report.Errorf(report.KindUsage, "invalid snapshot name %.80q", name).
			WithRemedy("Use up to 63 letters, digits, dots, dashes and underscores, and begin with a letter or a digit.")
	}
	s, err := c.openExisting(ctx, "snapshot create")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	return s.takeSnapshot(ctx, name, kind)
}

// snapshotMethod is how one kind of snapshot is created.
type snapshotMethod struct {
	// command is the command line that creates such a snapshot, without the name.
	command string
	check   func(context.Context) error
	steps   func(name string, startBy time.Time) []engine.Step
}

func snapshotMethodOf(runtime steps.Runtime, kind report.SnapshotKind) snapshotMethod {
	if kind == report.SnapshotMemory {
		return snapshotMethod{"snapshot create --memory", runtime.Memory.RequireFreezable, runtime.MemorySnapshot}
	}
	return snapshotMethod{"snapshot create", runtime.Disks.RequireFreezable, runtime.Snapshot}
}

// takeSnapshot creates a snapshot, and starts the cluster again unless it was already stopped. If an earlier command was
// killed after it had created this snapshot, takeSnapshot only starts the cluster.
func (s *session) takeSnapshot(ctx context.Context, name string, kind report.SnapshotKind) (report.Summary, error) {
	record := s.cluster.Record()
	if err := s.requireInstalled(); err != nil {
		return report.Summary{}, err
	}
	if interruptedAfterSnapshot(record, name) {
		return s.runStart(ctx, nil)
	}
	if err := checkNewSnapshot(record, name); err != nil {
		return report.Summary{}, err
	}
	method := snapshotMethodOf(s.runtime, kind)
	if err := method.check(ctx); err != nil {
		return report.Summary{}, err
	}
	s.noteInitialCertificates("restoring this snapshot")
	s.outcome.ResumeWith(method.command + " " + name)
	resume := record.Stopped.IsZero() || record.Resume
	outcomes, err := s.stop(ctx, resume, method.steps(name, s.runtime.Waiter.StartDeadline(ctx)))
	if err != nil || !resume {
		return s.summarise(outcomes), err
	}
	return s.runStart(ctx, outcomes)
}

// interruptedAfterSnapshot reports whether an earlier command created the snapshot but did not start the cluster again.
func interruptedAfterSnapshot(record state.Record, name string) bool {
	if !record.Resume || len(record.Snapshots) == 0 {
		return false
	}
	last := record.Snapshots[len(record.Snapshots)-1]
	return last.Name == name && last.Created.After(record.Stopped)
}

// checkNewSnapshot returns an error if a snapshot with this name cannot be created now.
func checkNewSnapshot(record state.Record, name string) error {
	if _, taken := record.Snapshot(name); taken {
		return report.Errorf(report.KindUsage, "snapshot %s already exists", name).
			WithRemedy("Choose another name, or run `upikit snapshot delete %s` first.", name)
	}
	if err := record.RequireNoneLeaving(); err != nil {
		return err
	}
	if i := slices.IndexFunc(record.Plan.Members(), func(n report.Node) bool { return n.External }); i >= 0 {
		return report.Errorf(report.KindUsage, "cannot create a snapshot: it must include every node, and %s is an external machine",
			record.Plan.Members()[i].Name)
	}
	// Count only the snapshots in the backing chains of the current disks. The others do not make those chains longer.
	inChain := slices.DeleteFunc(slices.Clone(record.Snapshots), func(snapshot state.Snapshot) bool {
		return !isSubset(snapshot.Generation.FrozenLayers(), record.Generation.FrozenLayers())
	})
	if len(inChain) >= maxSnapshots {
		return report.Errorf(report.KindUsage, "snapshot limit reached (%d)", maxSnapshots).
			WithRemedy("Delete a snapshot that you no longer need, for example with `upikit snapshot delete %s`.", inChain[0].Name)
	}
	return nil
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}

// RestoreSnapshot restores a snapshot, with the nodes that the cluster had at that time, and starts the cluster. It
// resumes the nodes if the snapshot has their memory.
func RestoreSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	s, snapshot, err := c.openWithSnapshot(ctx, "snapshot restore", name)
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	caveat := ""
	if !snapshot.StartBy.IsZero() && time.Now().After(snapshot.StartBy) {
		caveat = "The snapshot's certificates expired on " + snapshot.StartBy.Local().Format(time.DateOnly) + ", so the cluster may not recover. "
	}
	caveat += describeUncopiedTPMs(record, snapshot)
	err = c.confirm("%sRestore cluster %s to its state at %s and discard all later changes%s?",
		caveat, record.Plan.Cluster, snapshot.Created.Local().Format(time.DateTime), describeVirshSnapshots(ctx, s.runtime.Disks))
	if err != nil {
		return report.Summary{}, err
	}
	s.outcome.ResumeWith(withColdFlag(o, "snapshot restore "+name))
	s.outcome.Restores(snapshot.Created)
	outcomes, err := s.run(ctx, s.runtime.Restore(snapshot))
	if err != nil {
		return report.Summary{}, err
	}
	return s.runStart(ctx, outcomes)
}

// describeUncopiedTPMs returns a sentence about the snapshot's nodes that got their TPM later, or "" if there are none.
// If the user had added such a TPM with virsh, the snapshot's disks may already need its keys.
func describeUncopiedTPMs(record state.Record, snapshot state.Snapshot) string {
	var nodes []string
	for _, node := range snapshot.Plan.Members() {
		if record.Generation.Boots[node.Name].TPM && snapshot.Generation.FirmwareCopies[record.Names().TPM(node.Name)] == "" {
			nodes = append(nodes, node.Name)
		}
	}
	if len(nodes) == 0 {
		return ""
	}
	return "The snapshot has no copy of the TPM state of " + strings.Join(nodes, ", ") + ", so the keys in it can be lost. "
}

// DeleteSnapshot deletes a snapshot and frees the space that only this snapshot used.
func DeleteSnapshot(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	s, _, err := c.openWithSnapshot(ctx, "snapshot delete", name)
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	if err := c.confirm("Delete snapshot %s?", name); err != nil {
		return report.Summary{}, err
	}
	err = s.cluster.Update(func(r *state.Record) {
		r.Snapshots = slices.DeleteFunc(r.Snapshots, func(s state.Snapshot) bool { return s.Name == name })
	})
	if err != nil {
		return report.Summary{}, err
	}
	// The snapshot is gone, and the next `snapshot create` frees any space that is left.
	s.outcome.ResumeWith("")
	outcomes, err := s.run(ctx, s.runtime.Merge())
	return s.summarise(outcomes), err
}

// openWithSnapshot locks the cluster and finds the snapshot. It also checks the disks against the record, so that a
// conflict is reported before the user is asked to confirm a loss of data.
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
		return missing.WithRemedy("The cluster has no snapshots. To create one, run `upikit snapshot create NAME`.")
	}
	return missing.WithRemedy("The names of its snapshots are: %s.", strings.Join(record.SnapshotNames(), ", "))
}

// describeVirshSnapshots returns text for a confirmation question that lists the snapshots created with virsh. It
// returns "" if there are none.
func describeVirshSnapshots(ctx context.Context, disks machine.Disks) string {
	names := disks.VirshSnapshots(ctx)
	if len(names) == 0 {
		return ""
	}
	return ", and the snapshots created with virsh (" + strings.Join(names, ", ") + ")"
}
