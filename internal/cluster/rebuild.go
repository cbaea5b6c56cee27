package cluster

import (
	"context"
	"errors"
	"strings"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Rebuild installs the cluster again, with the same name, addresses and release, and keeps its snapshots.
// All that can fail for want of a download or a valid input comes before anything is deleted.
// Where there is no cluster it is Up.
func Rebuild(ctx context.Context, o Options) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	_, exists, err := c.loader.Recorded(ctx)
	if err != nil {
		return report.Summary{}, err
	}
	if !exists {
		return c.up(ctx, Pace{})
	}
	s, err := c.lock(ctx, "rebuild")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	if err := s.runtime.Disks.Sweep(ctx); err != nil {
		return report.Summary{}, err
	}
	next, in, prepared, err := s.prepareRebuild(ctx)
	if err != nil {
		untouched := report.Classify(errors.Join(err, s.cluster.RemoveUnusedGenerations()), report.KindOther)
		untouched.Remedy = strings.TrimSpace(untouched.Remedy + " The cluster is as it was.")
		return report.Summary{}, untouched
	}
	if err := in.KeepPiped(s.cluster.Paths); err != nil {
		return report.Summary{}, err
	}
	// The host has been checked.
	c.options.SkipChecks = doctor.Names(doctor.Always)
	install := s.useFiles(in)
	replaced, err := s.run(ctx, install.Replace(next))
	if err != nil {
		return report.Summary{}, err
	}
	summary, err := s.runUp(ctx, install, Pace{})
	summary.Steps = withEarlier(append(prepared, replaced...), summary.Steps)
	summary.Changed = true
	return summary, err
}

// prepareRebuild takes a draft of the record through the steps that touch no machine.
func (s *session) prepareRebuild(ctx context.Context) (next state.Record, in config.Inputs, outcomes []report.Step, err error) {
	record := s.cluster.Record()
	renewed := record.Renewed()
	if s.options.Release != "" {
		// Even a channel that was followed before is followed again.
		renewed.Release = state.Release{}
	}
	d, err := s.checkedDraft(ctx, renewed)
	if err != nil {
		return next, in, nil, err
	}
	if err := s.agreeToOrigin(ctx, d); err != nil {
		return next, in, nil, err
	}
	if record.Generation.AnyNodeBooted() {
		err := s.ask("Install cluster %s (made from %s) again, and lose all data on its nodes%s?", record.Plan.Cluster, record.Sources.Dir(), virshSnapshots(ctx, s.runtime.Disks))
		if err != nil {
			return next, in, nil, err
		}
	}
	unsaved := s.cluster.Draft(renewed)
	if err := s.planAndSave(ctx, unsaved, d, s.cluster.RequireSpace); err != nil {
		return next, in, nil, err
	}
	outcomes, err = s.run(ctx, s.install(unsaved, d.in).Prepare())
	return unsaved.Record(), d.in, outcomes, err
}

// withEarlier puts steps that have run in place of their later checks.
func withEarlier(earlier, later []report.Step) []report.Step {
	ran := map[string]bool{}
	for _, s := range earlier {
		ran[s.ID] = true
	}
	for _, s := range later {
		if !ran[s.ID] {
			earlier = append(earlier, s)
		}
	}
	return earlier
}
