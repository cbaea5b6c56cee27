package cluster

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Rebuild reinstalls the cluster with the same name and addresses and the release that it runs, and keeps its snapshots.
// It downloads and validates everything before it deletes anything. If the cluster does not exist, it behaves like Up.
func Rebuild(ctx context.Context, o Options) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	_, exists, err := c.loader.Recorded(ctx)
	if err != nil {
		return report.Summary{}, err
	}
	if !exists {
		return c.up(ctx, "rebuild", UpOptions{})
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
		untouched.Remedy = strings.TrimSpace(untouched.Remedy + " The cluster was not changed.")
		return report.Summary{}, untouched
	}
	if err := in.SavePiped(s.cluster.Paths); err != nil {
		return report.Summary{}, err
	}
	// prepareRebuild has already checked the host.
	c.options.SkipChecks = append(doctor.Names(doctor.Always), c.options.SkipChecks...)
	install := s.useFiles(in)
	// Never suggest a second rebuild: `up` continues with whichever install the record describes.
	s.outcome.ResumeWith(progress.ResumeUp)
	replaced, err := s.run(ctx, install.Replace(next))
	if err != nil {
		return report.Summary{}, err
	}
	summary, err := s.runUp(ctx, install, UpOptions{})
	summary.Steps = mergeOutcomes(append(prepared, replaced...), summary.Steps)
	summary.Changed = true
	return summary, err
}

// prepareRebuild runs the steps that do not change any VM, on an unsaved copy of the record.
func (s *session) prepareRebuild(ctx context.Context) (next state.Record, in config.Inputs, outcomes []report.Step, err error) {
	record := s.cluster.Record()
	renewed := record.ForReinstall()
	if s.options.Release != "" {
		// Resolve the release again, even if it names the same channel as before.
		renewed.Release = state.Release{}
	}
	d, err := s.checkedDraft(ctx, renewed)
	if err != nil {
		return next, in, nil, err
	}
	if err := s.confirmOtherDirectory(ctx, d); err != nil {
		return next, in, nil, err
	}
	if record.Generation.AnyNodeBooted() {
		err := s.confirm("%s Reinstall cluster %s (created from %s) and delete all data on its nodes%s%s?",
			describeNextRelease(renewed.Release, d.in.Lab), record.Plan.Cluster, record.Sources.Dir(), describeFirmware(record), describeVirshSnapshots(ctx, s.runtime.Disks))
		if err != nil {
			return next, in, nil, err
		}
	}
	unsaved := s.cluster.Draft(renewed)
	if err := s.planAndSave(ctx, unsaved, d, s.cluster.RequireSpace); err != nil {
		return next, in, nil, err
	}
	install := s.install(unsaved, d.in)
	if err := install.Release.VerifyKeptPin(ctx); err != nil {
		return next, in, nil, err
	}
	// The result is not recorded, because a failure here leaves the cluster as it was.
	outcomes, err = engine.Run(ctx, install.Prepare(), s.report.Step)
	return unsaved.Record(), d.in, outcomes, err
}

// describeNextRelease returns a sentence for the confirmation question that says which release will be installed.
func describeNextRelease(pinned state.Release, lab *labconfig.Lab) string {
	const intro = "The new install uses "
	exact, err := release.Parse(lab.Release)
	switch {
	case lab.Installer != "":
		return intro + "the release of the installer " + lab.Installer + "."
	case assets.PinSatisfies(pinned, lab.Release) && !pinned.OwnInstaller:
		return intro + "release " + pinned.Name + "."
	case err == nil:
		return intro + "release " + exact.Name + "."
	}
	return intro + "the newest release of " + cmp.Or(lab.Release, "stable") + "."
}

// mergeOutcomes appends the later outcomes to the earlier ones. If a step is in both lists, it keeps the earlier
// outcome, because the later one is only a check.
func mergeOutcomes(earlier, later []report.Step) []report.Step {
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
