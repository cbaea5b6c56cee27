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
	// installConfig has secrets to keep out of the output. It is nil if the files cannot be used.
	installConfig *installconfig.Config
	// asked is the plan that the files give now, and settings are theirs. If the files cannot be used, both are the record's.
	asked    report.Plan
	settings state.Settings
	// endBoard writes the status page's last report, which needs the lock.
	endBoard func()
}

// lock takes the chosen cluster, which may be a new one. The caller releases the session.
func (c *command) lock(ctx context.Context, name string) (*session, error) {
	if err := c.platform.requireRoot(name, "act on the network, the machines and the services"); err != nil {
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
		err = report.Errorf(report.KindHost, "cluster %s is partly destroyed", chosen).WithRemedy("Run `upikit destroy` to finish that, then `upikit up`.")
	}
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return &session{
		command: c, name: name, began: time.Now(), cluster: cluster, runtime: c.runtime(cluster),
		asked: cluster.Record().Plan, settings: cluster.Record().Settings, endBoard: func() {},
	}, nil
}

func (s *session) release() {
	s.endBoard()
	s.cluster.Close()
}

// openExisting takes a cluster that exists, as it is recorded. Files that are gone or faulty only warn.
func (c *command) openExisting(ctx context.Context, name string) (*session, error) {
	if _, err := c.loader.Existing(ctx); err != nil {
		return nil, err
	}
	s, err := c.lock(ctx, name)
	if err != nil {
		return nil, err
	}
	in, asked, err := c.ownFiles(ctx, s.cluster.Record())
	if err != nil {
		c.report.Warn(warning.FilesUnusable, "the cluster's files cannot be used, so it goes by what the last `up` recorded", "`upikit plan` says what is wrong with them.")
		s.startBoard(nil)
		s.runtime = c.runtime(s.cluster)
	} else {
		s.useFiles(in)
		s.asked = asked
		s.settings = in.Settings()
	}
	return s, nil
}

// ownFiles reads and plans a cluster's files. Another directory's files do not count before `up` has agreed to them.
func (c *command) ownFiles(ctx context.Context, record state.Record) (config.Inputs, report.Plan, error) {
	in, err := c.loader.Load(ctx, record)
	if err == nil && c.loader.OtherOrigin(ctx, in, record) {
		in, err = c.loader.LoadRecorded(ctx, record)
	}
	if err != nil {
		return in, report.Plan{}, err
	}
	built, _, err := in.Plan(record, config.Host{})
	return in, built, err
}

// useFiles puts together the parts that need the input files.
func (s *session) useFiles(in config.Inputs) steps.Install {
	s.startBoard(in.Install)
	install := s.install(s.cluster, in)
	s.runtime = install.Runtime
	return install
}

// startBoard shows the command's events on the status page too, from here on.
func (s *session) startBoard(installConfig *installconfig.Config) {
	s.installConfig = installConfig
	s.report, s.endBoard = progress.StartBoard(s.name, s.cluster, installConfig, steps.UpOutline(s.cluster.Record()), s.report)
}

func (s *session) run(ctx context.Context, list []engine.Step) ([]report.Step, error) {
	return engine.Run(ctx, list, s.report.Step)
}

// converge applies steps that start things, and meanwhile watches the nodes for faults.
func (s *session) converge(ctx context.Context, list []engine.Step) ([]report.Step, error) {
	// This refuses disks that the record does not know, and finishes what a killed command left.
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
	})
	outcomes, err := engine.Run(running, list, func(outcome report.Step) {
		pending.ObserveStep(outcome)
		s.report.Step(outcome)
	})
	stopWatching()
	if lost, known := errors.AsType[*report.Error](context.Cause(running)); known && err != nil {
		return outcomes, lost
	} else if err != nil {
		return outcomes, err
	}
	// A node may have let go of a disk.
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

// summariseRunning also warns of operators that the waits have left in trouble, and of nodes that need a restart.
func (s *session) summariseRunning(ctx context.Context, outcomes []report.Step) report.Summary {
	s.report.Findings(s.operatorWarnings(ctx, s.cluster)...)
	s.report.Findings(s.runtime.Fleet.RestartWarnings(ctx)...)
	summary := s.summarise(outcomes)
	generation := s.cluster.Record().Generation
	summary.ConsoleURL, summary.Kubeconfig = generation.ConsoleURL, s.cluster.Kubeconfig()
	summary.ImageCache = generation.Cache.Dir != ""
	return summary
}
