package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/upgradepath"
	"github.com/upikit/upikit/report"
)

const upgradeCommand = "upgrade"

// UpgradeOptions are the options of Upgrade. With the zero value, it upgrades to the newest stable release that one hop
// reaches, after a cold snapshot.
type UpgradeOptions struct {
	// To is a release, a minor version or a channel.
	To                 string
	DryRun             bool
	Memory, NoSnapshot bool
	// Acknowledge lists the admin gates that may be acknowledged, and AllowUnverified allows `force`.
	Acknowledge     []string
	AllowUnverified bool
	// Ask is like Options.Consent, for a gate or for `force`. It is nil unless a person answers each question.
	Ask func(question string) error
}

func (u UpgradeOptions) check(o Options) error {
	switch {
	case o.Release != "" || o.Installer != "":
		return report.Errorf(report.KindUsage, "--release and --installer choose what to install, and do not apply to an upgrade").
			WithRemedy("Choose the release with --to.")
	case u.Memory && u.NoSnapshot:
		return report.Errorf(report.KindUsage, "--memory and --no-snapshot cannot be used together").WithRemedy("Remove one of the two flags.")
	}
	return checkUpgradeTo(u.To)
}

func (u UpgradeOptions) snapshotKind() report.SnapshotKind {
	if u.Memory {
		return report.SnapshotMemory
	}
	return report.SnapshotDisks
}

// resumeLine returns the command that continues the upgrade. The record has the goal and the answers.
func (u UpgradeOptions) resumeLine() string {
	switch {
	case u.Memory:
		return upgradeCommand + " --memory"
	case u.NoSnapshot:
		return upgradeCommand + " --no-snapshot"
	}
	return upgradeCommand
}

// Upgrade upgrades the cluster hop by hop, with a snapshot before each. It first finishes an upgrade that has begun,
// whoever started it.
func Upgrade(ctx context.Context, o Options, options UpgradeOptions) (report.Upgrade, error) {
	c := newCommand(ctx, o)
	defer c.close()
	options.To = strings.TrimSpace(options.To)
	if err := options.check(o); err != nil {
		return report.Upgrade{}, err
	}
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Upgrade{}, err
	}
	if err := checkUpgradable(cluster.Record(), options); err != nil {
		return report.Upgrade{}, err
	}
	// The files say where releases and signatures come from.
	in, _, err := c.loadClusterFiles(ctx, cluster.Record())
	if err != nil {
		return report.Upgrade{}, err
	}
	planner := upgradePlanner{
		command: c, options: options,
		site:   releaseSite{store: c.cache(in.Lab.ReleaseURL), lab: in.Lab},
		redact: config.Redactor(cluster, in.Install).String,
	}
	planner.client, err = c.platform.Kube(cluster)
	if err != nil {
		return report.Upgrade{}, err
	}
	if options.DryRun {
		return planner.dryRun(ctx, cluster.Record())
	}
	s, err := c.openExisting(ctx, upgradeCommand)
	if err != nil {
		return report.Upgrade{}, err
	}
	defer s.release()
	if err := s.requireInstalled(); err != nil {
		return report.Upgrade{}, err
	}
	s.outcome.AlwaysResumeWith(options.resumeLine())
	run := &upgradeRun{session: s, planner: planner, sources: s.install(s.cluster, in).Release.Sources, path: []report.Hop{}, steps: []report.Step{}}
	return run.toGoal(ctx)
}

func checkUpgradable(record state.Record, options UpgradeOptions) error {
	unfinished := record.Generation.Upgrade
	resumes := !options.DryRun && (unfinished.Begun() || unfinished.Goal != "")
	switch {
	case record.Generation.NodesComplete.IsZero():
		return notInstalledError(record)
	case !record.Stopped.IsZero() && !resumes:
		return report.Errorf(report.KindUsage, "cluster %s is stopped", record.Plan.Cluster).
			WithRemedy("Run `upikit start`, and then run this command again.")
	}
	return nil
}

// upgradeRun is one run of `upgrade`. It decides what to do next from what the cluster reports, so it can begin at any point.
type upgradeRun struct {
	session *session
	planner upgradePlanner
	sources assets.Sources
	// versions is what the cluster reported last.
	versions upgrade.Versions
	// path and steps are what this run has done so far.
	path  []report.Hop
	steps []report.Step
}

func (u *upgradeRun) record() state.Record { return u.session.cluster.Record() }

func (u *upgradeRun) toGoal(ctx context.Context) (report.Upgrade, error) {
	if err := u.wake(ctx); err != nil {
		return report.Upgrade{}, err
	}
	if err := u.observe(ctx); err != nil {
		return report.Upgrade{}, err
	}
	from := cmp.Or(u.record().Generation.Upgrade.From, u.record().RunningVersion())
	goal, err := u.planner.goal(ctx, u.record().Generation.Upgrade, u.versions)
	if err != nil {
		return report.Upgrade{}, err
	}
	if err := u.finishBegunHop(ctx, goal); err != nil {
		return report.Upgrade{}, err
	}
	if u.planner.options.To == "" && goal.Major == 0 {
		// The cluster was asked for an image, or for a build that is not a release.
		goal = releaseOf(u.versions.Running.Version)
	}
	for {
		if err := u.updateTools(ctx); err != nil {
			return report.Upgrade{}, err
		}
		hops, err := u.planner.path(ctx, u.record(), u.versions, goal)
		if err != nil {
			return report.Upgrade{}, err
		}
		if len(hops) == 0 {
			break
		}
		if err := u.runFirstHop(ctx, hops); err != nil {
			return report.Upgrade{}, err
		}
	}
	if err := u.session.cluster.Update(func(r *state.Record) { r.Generation.Upgrade = state.Upgrade{} }); err != nil {
		return report.Upgrade{}, err
	}
	summary := u.session.summarise(u.steps)
	if summary.Changed {
		u.session.triedClient = true
		summary = u.session.summariseRunning(ctx, u.steps)
	}
	return report.Upgrade{Summary: summary, From: from, To: goal.Name, Path: u.path}, nil
}

// wake starts what an interrupted run, or a restart of the host, has left stopped.
func (u *upgradeRun) wake(ctx context.Context) error {
	record := u.record()
	unfinished := record.Generation.Upgrade
	if unfinished.Begun() {
		return u.converge(ctx, u.session.runtime.PowerOn())
	}
	if unfinished.Goal == "" {
		return nil
	}
	if _, taken := record.Snapshot(unfinished.Snapshot); record.Resume && !taken && unfinished.Snapshot != "" && !u.planner.options.NoSnapshot {
		// Some nodes may still be shutting down, so they cannot simply be started.
		return u.takeSnapshot(ctx, unfinished.Snapshot)
	}
	summary, err := u.session.runStart(ctx, nil)
	u.steps = append(u.steps, summary.Steps...)
	return err
}

// observe records what the cluster reports.
func (u *upgradeRun) observe(ctx context.Context) error {
	limit := upgradeReadLimit
	if u.record().Generation.Upgrade.Begun() {
		// A single control plane node has no API while it restarts.
		limit = waits.RestartLimit
	}
	seen, versions, err := u.planner.read(ctx, u.record(), limit)
	if err != nil && u.record().Generation.Upgrade.Begun() {
		return u.withWayBack(err, "To keep waiting")
	} else if err != nil {
		return err
	}
	u.versions = versions
	return releaseTracker{u.session.command, u.session.cluster}.save(ctx, seen)
}

// finishBegunHop follows an upgrade that has begun. If the cluster has not accepted it and the user has another goal, it
// withdraws the request instead.
func (u *upgradeRun) finishBegunHop(ctx context.Context, goal release.Release) error {
	unfinished := u.record().Generation.Upgrade
	if !unfinished.Begun() {
		return nil
	}
	if replacesRequest(unfinished, u.versions, goal) {
		if err := u.session.confirm("The cluster has not accepted the request to upgrade to %s. Withdraw that request?", unfinished.To); err != nil {
			return err
		}
		if _, err := upgrade.Withdraw(ctx, u.planner.client); err != nil {
			return err
		}
		if err := u.observe(ctx); err != nil || !u.record().Generation.Upgrade.Begun() {
			return err
		}
	}
	if target := releaseOf(unfinished.To); goal.Name != target.Name {
		if err := upgradepath.CheckGoal(target, goal); err != nil {
			return u.withWayBack(report.Errorf(report.KindUsage, "the upgrade to %s has already begun: %s", target.Name, err.Error()), "To follow it")
		}
		u.session.report.Note("", "the upgrade to %s has already begun, and must finish first", target.Name)
	}
	if unfinished.Goal == "" {
		if err := u.session.cluster.Update(func(r *state.Record) { r.Generation.Upgrade.Goal = unfinished.To }); err != nil {
			return err
		}
	}
	u.path = append(u.path, begunHop(u.record()))
	// If the cluster has completed the release, only its nodes are left.
	return u.follow(ctx, cmp.Or(u.versions.Requested, u.versions.Applying, u.versions.Running), nil)
}

// runFirstHop checks the first hop of a path, asks the questions, takes the snapshot, and upgrades the cluster.
func (u *upgradeRun) runFirstHop(ctx context.Context, hops []upgradeHop) error {
	hop := hops[0]
	names := []string{hop.From}
	for _, next := range hops {
		names = append(names, next.To)
	}
	u.session.report.Note("", "upgrade path: %s", strings.Join(names, " -> "))
	if len(u.path) > 0 {
		// The operators need some time to settle after the previous hop.
		if _, err := u.awaitUnblocked(ctx, hop); err != nil {
			return err
		}
	}
	plan, err := u.planner.checked(ctx, u.record(), u.versions, hops)
	if err != nil {
		return err
	}
	if len(plan.blockers) > 0 {
		return blockedError(hop, plan.blockers)
	}
	existing, taken := u.record().Snapshot(hop.Snapshot)
	if taken {
		u.session.report.Note("", "keeping the snapshot %s from %s", existing.Name, existing.Created.Local().Format(time.DateTime))
	}
	needsSnapshot := hop.Snapshot != "" && !taken
	if needsSnapshot {
		if err := snapshotMethodOf(u.session.runtime, u.planner.options.snapshotKind()).check(ctx); err != nil {
			return withoutSnapshotRemedy(err)
		}
	}
	confirmed, err := confirmUpgrade(u.session.command, u.planner.options, u.record(), plan)
	if err != nil {
		return err
	}
	if err := u.session.cluster.Update(func(r *state.Record) { r.Generation.Upgrade = confirmed }); err != nil {
		return err
	}
	if needsSnapshot {
		if err := u.takeSnapshot(ctx, hop.Snapshot); err != nil {
			return err
		}
	}
	u.path = append(u.path, hop.Hop)
	return u.follow(ctx, hop.target(), func(ctx context.Context) error { return u.request(ctx, hop, confirmed) })
}

func (u *upgradeRun) takeSnapshot(ctx context.Context, name string) error {
	summary, err := u.session.takeSnapshot(ctx, name, u.planner.options.snapshotKind())
	u.steps = append(u.steps, summary.Steps...)
	if err == nil {
		return nil
	}
	failure := report.Classify(err, report.KindOther)
	failure.Remedy = strings.TrimSpace(failure.Remedy + " The upgrade was not requested. To continue it, run `upikit " + u.planner.options.resumeLine() + "`.")
	return failure
}

// updateTools brings oc and the operators' catalog to the running release, if the cluster was upgraded.
func (u *upgradeRun) updateTools(ctx context.Context) error {
	if u.record().Generation.Upgraded.Name == "" {
		return nil
	}
	s := u.session
	client := assets.UpgradedClient{State: s.cluster, Cache: u.planner.site.store, Report: s.report}
	catalog := catalogUpdate{client: u.planner.client, version: u.versions.Running.Version, report: s.report}
	outcomes, err := s.run(ctx, steps.AfterUpgrade(client, catalog))
	u.steps = slices.Concat(u.steps, outcomes)
	return err
}

func (u *upgradeRun) converge(ctx context.Context, list []engine.Step) error {
	outcomes, err := u.session.converge(ctx, list)
	u.steps = append(u.steps, outcomes...)
	// The wait explains its own errors. Those of the diagnosis and of starting the nodes do not mention the upgrade.
	if err != nil && u.record().Generation.Upgrade.Begun() && !strings.Contains(report.Classify(err, report.KindOther).Remedy, wayBack(u.record())) {
		return u.withWayBack(err, "To continue")
	}
	return err
}
