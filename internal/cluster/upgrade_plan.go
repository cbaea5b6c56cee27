package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// upgradeReadLimit is how long a read is repeated while an API server restarts.
const upgradeReadLimit = 30 * time.Second

// maxSnapshotAge is how long a snapshot serves for an upgrade that was not requested. Going back to an older one would
// lose the user's work since then.
const maxSnapshotAge = time.Hour

// upgradeGiBPerNode is an estimate of what a node writes in one hop: a new operating system, and the new container images.
const upgradeGiBPerNode = 15

// upgradePlanner finds the path of an upgrade and what blocks it. It changes nothing.
type upgradePlanner struct {
	command *command
	client  *kube.Client
	site    releaseSite
	options UpgradeOptions
	redact  func(string) string
}

// upgradePlan is a path, with the results of the checks of its first hop.
type upgradePlan struct {
	hops     []upgradeHop
	blockers []report.Finding
	gates    []report.Gate
}

// read asks the cluster for its releases, and waits for the API up to limit.
func (p upgradePlanner) read(ctx context.Context, record state.Record, limit time.Duration) (seen state.SeenReleases, versions upgrade.Versions, err error) {
	err = kube.Retry(ctx, limit, p.command.report.Waiting(""), func() (err error) {
		seen, versions, err = readReleases(ctx, p.client, record)
		return err
	})
	if kube.IsRetryable(err) {
		err = report.Errorf(report.KindUnsettled, "cannot read the cluster's version: %w", err).
			WithRemedy("Run `upikit start` if the cluster is not running. Otherwise, run `upikit why` to find the cause.")
	}
	return seen, versions, err
}

// startOf returns the release from which a new path starts. That is the target of an upgrade that the cluster is applying.
func startOf(versions upgrade.Versions) (release.Release, error) {
	from := releaseOf(versions.Running.Version)
	if versions.Applying.Version != "" {
		from = releaseOf(versions.Applying.Version)
	}
	if from.Major == 0 {
		return from, report.Errorf(report.KindUsage, "cannot choose an upgrade path, because the cluster's version %.80q is not a release", from.Name).
			WithRemedy("Run `upikit snapshot create NAME`, start the upgrade with `upikit oc -- adm upgrade`, and then run `upikit upgrade` to follow it.")
	}
	return from, nil
}

// goal returns the last release of the path. Without --to, an unfinished upgrade keeps its goal.
func (p upgradePlanner) goal(ctx context.Context, unfinished state.Upgrade, versions upgrade.Versions) (release.Release, error) {
	switch {
	case p.options.To == "" && unfinished.Goal != "":
		return releaseOf(unfinished.Goal), nil
	case p.options.To == "" && unfinished.Begun():
		return releaseOf(unfinished.To), nil
	}
	from, err := startOf(versions)
	if err != nil {
		return from, err
	}
	return p.site.goal(ctx, from, p.options.To)
}

// path returns the hops to goal, with their signatures checked and their snapshots named.
func (p upgradePlanner) path(ctx context.Context, record state.Record, versions upgrade.Versions, goal release.Release) ([]upgradeHop, error) {
	from, err := startOf(versions)
	if from.Name == goal.Name {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	hops, err := p.site.path(ctx, from, goal)
	if err != nil {
		return nil, err
	}
	trust := new(upgrade.Trust)
	err = kube.Retry(ctx, upgradeReadLimit, nil, func() (err error) {
		*trust, err = upgrade.ReadTrust(ctx, p.client)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range hops {
		if err := p.site.verify(ctx, &hops[i], trust); err != nil {
			return nil, err
		}
		trust = nil
		if !p.options.NoSnapshot {
			hops[i].Snapshot = snapshotBefore(record, hops[i].To)
		}
	}
	return hops, nil
}

// snapshotBefore returns the name for the snapshot before an upgrade. An upgrade that is resumed keeps its name, unless that
// snapshot has become too old.
func snapshotBefore(record state.Record, target string) string {
	unfinished := record.Generation.Upgrade
	existing, taken := record.Snapshot(unfinished.Snapshot)
	stale := taken && time.Since(existing.Created) > maxSnapshotAge
	if unfinished.To == target && unfinished.Snapshot != "" && !stale {
		return unfinished.Snapshot
	}
	base := fmt.Sprintf("before-%.50s", strings.ReplaceAll(target, ":", "-"))
	name := base
	for n := 2; slices.Contains(record.SnapshotNames(), name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

// check asks the cluster what blocks a hop.
func (p upgradePlanner) check(ctx context.Context, hop upgradeHop) (found upgrade.Preflight, err error) {
	err = kube.Retry(ctx, upgradeReadLimit, nil, func() (err error) {
		found, err = upgrade.Check(ctx, p.client, hop.target())
		return err
	})
	return found, err
}

// checked runs every check of the first hop, and reports the warnings.
func (p upgradePlanner) checked(ctx context.Context, record state.Record, versions upgrade.Versions, hops []upgradeHop) (upgradePlan, error) {
	found, err := p.check(ctx, hops[0])
	if err != nil {
		return upgradePlan{}, err
	}
	plan := upgradePlan{hops: hops, blockers: slices.Concat(p.findings(report.SeverityError, found.Blockers...), p.hostBlockers(ctx, record, hops))}
	for _, gate := range found.Gates {
		plan.gates = append(plan.gates, report.Gate{Name: gate.Name, Text: gate.Text})
	}
	p.command.report.Findings(p.findings(report.SeverityWarning, found.Warnings...)...)
	p.warnAboutSpace(ctx, record, len(hops))
	version := hops[0].target().Version
	offered := slices.ContainsFunc(versions.Offered, func(r upgrade.Release) bool { return r.Version == version })
	if risk := versions.Risks[version]; risk != "" {
		p.command.report.Warn(warning.UpgradeRisk, "the cluster's update service does not recommend "+version+": "+p.redact(risk),
			"Decide whether the risk applies to your cluster, or run `upikit releases` to choose another release.")
	} else if !offered && len(versions.Offered) > 0 {
		p.command.report.Note("", "the cluster's update service does not list %s, so this upgrade may not have been tested", version)
	}
	return plan, ctx.Err()
}

// warnAboutSpace warns about each storage pool that the nodes may fill. It skips a pool that it cannot check.
func (p upgradePlanner) warnAboutSpace(ctx context.Context, record state.Record, hops int) {
	neededGiB := map[string]int64{}
	for _, node := range record.Plan.Members() {
		if !node.External {
			neededGiB[node.Host] += int64(hops) * upgradeGiBPerNode
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(neededGiB)) {
		hypervisor, err := p.command.libvirt.Get(uri)
		if err != nil {
			continue
		}
		host, err := hypervisor.Host(ctx, record.Libvirt.Pool)
		if free := host.PoolFreeBytes >> 30; err == nil && free < neededGiB[uri] {
			p.command.report.Warn(warning.UpgradeSpace,
				fmt.Sprintf("%s has %d GiB free, but the nodes may write about %d GiB during the upgrade; the VMs are paused if the pool fills up", host.PoolDir, free, neededGiB[uri]),
				"Free some space first, for example with `upikit snapshot delete` or `upikit cache prune`.")
		}
	}
}

// hostBlockers lists the reasons why this host could not run the last release, or could not take the first snapshot.
func (p upgradePlanner) hostBlockers(ctx context.Context, record state.Record, hops []upgradeHop) []report.Finding {
	goal := hops[len(hops)-1].release
	subject := doctor.Subject{Record: record, Emulate: record.Settings.Emulate}
	subject.Record.Release = state.Release{Name: goal.Name, Major: goal.Major, Minor: goal.Minor}
	var blockers []report.Finding
	for _, finding := range doctor.Run(ctx, subject, []string{doctor.CPU}, p.command.options.SkipChecks).Findings() {
		if finding.Severity == report.SeverityError {
			finding.Remedy = "If this host is itself a VM, pass the physical CPU through to it. Otherwise, keep the cluster on OKD 4.19 or earlier."
			blockers = append(blockers, finding)
		}
	}
	name := hops[0].Snapshot
	if _, taken := record.Snapshot(name); name == "" || taken {
		return blockers
	}
	if err := checkNewSnapshot(record, name); err != nil {
		problem := withoutSnapshotRemedy(err)
		blockers = append(blockers, report.Finding{Severity: report.SeverityError, Message: problem.Message, Remedy: problem.Remedy})
	}
	return blockers
}

// withoutSnapshotRemedy adds the alternative to an error that prevents the snapshot.
func withoutSnapshotRemedy(err error) *report.Error {
	problem := report.Classify(err, report.KindHost)
	problem.Remedy = strings.TrimSpace(problem.Remedy + " To upgrade without a way back, add --no-snapshot.")
	return problem
}

// findings converts the cluster's problems, and redacts secrets.
func (p upgradePlanner) findings(severity report.Severity, problems ...upgrade.Problem) []report.Finding {
	var findings []report.Finding
	for _, problem := range problems {
		findings = append(findings, redactFinding(problem.Finding(severity), p.redact))
	}
	return findings
}

func redactFinding(finding report.Finding, redact func(string) string) report.Finding {
	finding.Message = redact(finding.Message)
	finding.Evidence = slices.Clone(finding.Evidence)
	for i, line := range finding.Evidence {
		finding.Evidence[i] = redact(line)
	}
	return finding
}

// begunHop returns the hop that the record says is in progress.
func begunHop(record state.Record) report.Hop {
	unfinished := record.Generation.Upgrade
	snapshot, _ := record.WayBack()
	return report.Hop{From: unfinished.From, To: unfinished.To, Image: unfinished.Image, Snapshot: snapshot, Begun: true}
}

// replacesRequest reports whether the user wants something else than a request that the cluster has not accepted.
func replacesRequest(unfinished state.Upgrade, versions upgrade.Versions, goal release.Release) bool {
	unaccepted := versions.Requested != upgrade.Release{}
	return unaccepted && goal.Name != unfinished.To && goal.Name != unfinished.Goal
}

// dryRun returns what an upgrade would do.
func (p upgradePlanner) dryRun(ctx context.Context, record state.Record) (report.Upgrade, error) {
	seen, versions, err := p.read(ctx, record, upgradeReadLimit)
	if err != nil {
		return report.Upgrade{}, err
	}
	record.Observe(seen)
	unfinished := record.Generation.Upgrade
	goal, err := p.goal(ctx, unfinished, versions)
	if err != nil {
		return report.Upgrade{}, err
	}
	result := report.Upgrade{
		Summary: report.Summary{Cluster: record.Plan.Cluster, Release: record.RunningVersion(), Steps: []report.Step{}},
		From:    cmp.Or(unfinished.From, record.RunningVersion()), To: goal.Name, Path: []report.Hop{}, DryRun: true,
	}
	follows := unfinished.Begun() && !replacesRequest(unfinished, versions, goal)
	if follows {
		result.Path = append(result.Path, begunHop(record))
		versions.Applying.Version = strings.TrimPrefix(unfinished.To, "ocp:")
	}
	hops, err := p.path(ctx, record, versions, goal)
	for _, hop := range hops {
		result.Path = append(result.Path, hop.Hop)
	}
	if follows || len(hops) == 0 {
		return result, err
	}
	plan, err := p.checked(ctx, record, versions, hops)
	result.Blockers = plan.blockers
	result.Gates = plan.gates
	return result, err
}
