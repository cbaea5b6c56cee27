package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// session is a command that has a cluster's lock.
type session struct {
	*command
	name    string
	began   time.Time
	cluster *state.Cluster
	runtime steps.Runtime
	// installConfig is used to redact secrets from the output. It is nil if the input files cannot be used.
	installConfig *installconfig.Config
	// desired and settings come from the current input files. If the files cannot be used, both come from the record.
	desired  report.Plan
	settings state.Settings
	// stopRecording writes the final progress report for the status page. Call it before the lock is released.
	stopRecording func()
	// outcome records how the command ends, for `status` and `why`.
	outcome *progress.CommandRecorder
	// drillLock is nil if drills may start during the command.
	drillLock *state.DrillLock
	// announcedDrill is the drill that the command warned about when it began, or nil.
	announcedDrill *report.DrillRun
	// triedClient is true after the command has tried to download the oc of an upgrade.
	triedClient bool
}

// lock locks the selected cluster, which may not exist yet. The caller must release the session.
func (c *command) lock(ctx context.Context, name string) (*session, error) {
	if err := c.platform.requireRoot(name, "manage the network, the VMs and the services"); err != nil {
		return nil, err
	}
	chosen, err := c.loader.Name(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := c.store.Open(chosen, name)
	if cluster == nil {
		return nil, err
	}
	if errors.Is(err, state.ErrNoCluster) {
		err = nil
	} else if err == nil && cluster.Record().Destroying {
		err = report.Errorf(report.KindHost, "cluster %s is partially destroyed", chosen).
			WithRemedy("Run `upikit destroy` to finish deleting it, then run `upikit up`.")
	}
	if err != nil {
		cluster.Close()
		return nil, err
	}
	s := &session{
		command: c, name: name, began: time.Now(), cluster: cluster, runtime: c.runtime(cluster),
		desired: cluster.Record().Plan, settings: cluster.Record().Settings, stopRecording: func() {},
	}
	// Create the redactor when it is needed, because the steps generate some of the secrets.
	s.outcome = progress.RecordCommand(cluster, name, func(text string) string { return config.Redactor(cluster, s.installConfig).String(text) })
	if err := s.guardAgainstDrills(ctx); err != nil {
		s.release()
		return nil, err
	}
	trackRelease(ctx, s)
	noteUnfinishedUpgrade(s)
	return s, nil
}

func (s *session) release() {
	s.stopRecording()
	s.outcome.Close()
	if s.drillLock != nil {
		s.drillLock.Unlock()
	}
	s.cluster.Close()
}

// openExisting locks an existing cluster and keeps its recorded plan. Missing or invalid input files cause only a
// warning.
func (c *command) openExisting(ctx context.Context, name string) (*session, error) {
	if _, err := c.loader.Existing(ctx); err != nil {
		return nil, err
	}
	s, err := c.lock(ctx, name)
	if err != nil {
		return nil, err
	}
	in, desired, err := c.loadClusterFiles(ctx, s.cluster.Record())
	if err != nil {
		c.report.Warn(warning.FilesUnusable,
			"the cluster's configuration files are missing or invalid; using the settings that the last `up` saved",
			"Run `upikit plan` to see what is wrong with the files.")
		s.recordProgress(nil)
		s.runtime = c.runtime(s.cluster)
	} else {
		s.useFiles(in)
		s.desired = desired
		s.settings = in.Settings()
	}
	return s, nil
}

// loadClusterFiles reads a cluster's input files and builds their plan. It ignores files from another directory until
// the user has confirmed them in `up`.
func (c *command) loadClusterFiles(ctx context.Context, record state.Record) (config.Inputs, report.Plan, error) {
	in, err := c.loader.Load(ctx, record)
	if err == nil && c.loader.CreatedFromOtherFiles(ctx, in, record) {
		in, err = c.loader.LoadRecorded(ctx, record)
	}
	if err != nil {
		return in, report.Plan{}, err
	}
	built, _, err := in.Plan(record, config.Host{})
	return in, built, err
}

// useFiles creates the components that need the input files.
func (s *session) useFiles(in config.Inputs) steps.Install {
	s.recordProgress(in.Install)
	install := s.install(s.cluster, in)
	s.runtime = install.Runtime
	return install
}

// recordProgress sends the command's events to the status page too, from now on.
func (s *session) recordProgress(installConfig *installconfig.Config) {
	s.installConfig = installConfig
	s.report, s.stopRecording = progress.RecordSteps(s.name, s.cluster, installConfig, steps.UpOutline(s.cluster.Record()), s.report)
}

// run runs steps that change the cluster, and records their result.
func (s *session) run(ctx context.Context, list []engine.Step) ([]report.Step, error) {
	s.outcome.Begin()
	outcomes, err := engine.Run(ctx, list, s.reportStep)
	return outcomes, s.outcome.SetResult(ctx, err)
}

// reportStep reports a change in a step's state. It records the change first, so that the record is up to date if the
// user kills the command when they see the step.
func (s *session) reportStep(outcome report.Step) {
	s.outcome.ObserveStep(outcome)
	s.report.Step(outcome)
}

// converge is like run, for steps that start nodes or services. It watches the nodes for failures while the steps run.
func (s *session) converge(ctx context.Context, list []engine.Step) ([]report.Step, error) {
	s.outcome.Begin()
	outcomes, err := s.runWatched(ctx, list)
	s.updateKubeconfigs(ctx, err == nil)
	if errors.Is(err, errPaused) {
		// The user chose to stop here, so the command has not failed.
		return outcomes, s.outcome.SetResult(ctx, nil)
	}
	return outcomes, s.outcome.SetResult(ctx, err)
}

func (s *session) runWatched(ctx context.Context, list []engine.Step) ([]report.Step, error) {
	// Sweep rejects disks that are not in the record, and finishes the work of a command that was killed.
	if err := s.runtime.Disks.Sweep(ctx); err != nil {
		return nil, err
	}
	err := s.cluster.Update(func(r *state.Record) {
		r.Stopped = time.Time{}
		r.Resume = false
	})
	if err != nil {
		return nil, err
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	pending := progress.NewPendingStarts(list)
	stopWatching := s.platform.watch(running, progress.Watcher{
		Store: s.store, Fleet: s.runtime.Fleet, InstallConfig: s.installConfig, Pending: pending, Report: s.report, Abort: abort,
		AnnouncedDrill: s.announcedDrill,
	})
	outcomes, err := engine.Run(running, list, func(outcome report.Step) {
		pending.ObserveStep(outcome)
		s.reportStep(outcome)
	})
	stopWatching()
	if fatal, ok := errors.AsType[*report.Error](context.Cause(running)); ok && err != nil {
		return outcomes, fatal
	} else if err != nil {
		return outcomes, err
	}
	// Sweep again, because a restarted node may no longer use one of its disks.
	return outcomes, s.runtime.Disks.Sweep(ctx)
}

func (s *session) summarise(outcomes []report.Step) report.Summary {
	record := s.cluster.Record()
	return report.Summary{
		Cluster: record.Plan.Cluster, Release: record.RunningVersion(), Steps: outcomes,
		Changed: slices.ContainsFunc(outcomes, func(o report.Step) bool { return o.State != report.StepDone }),
		Seconds: time.Since(s.began).Round(time.Millisecond).Seconds(),
	}
}

// summariseRunning returns the summary of a running cluster. It also warns about operators that are still unhealthy and
// nodes that need a restart.
func (s *session) summariseRunning(ctx context.Context, outcomes []report.Step) report.Summary {
	trackRelease(ctx, s)
	fetchUpgradedClient(ctx, s)
	s.report.Findings(s.operatorWarnings(ctx, s.cluster)...)
	s.report.Findings(s.runtime.Fleet.RestartWarnings(ctx)...)
	summary := s.summarise(outcomes)
	generation := s.cluster.Record().Generation
	summary.ConsoleURL = generation.ConsoleURL
	summary.Kubeconfig = s.cluster.Kubeconfig()
	summary.ImageCache = generation.Cache.Dir != ""
	return summary
}
