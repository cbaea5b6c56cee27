package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// glanceLimit is how long a command waits to learn the cluster's release. After that, it uses the recorded one.
const glanceLimit = 2 * time.Second

// releaseTracker finds out which release a cluster runs, because it can also be upgraded without upikit.
type releaseTracker struct {
	command *command
	cluster *state.Cluster
}

// releaseOf returns the release that has a cluster's version. Major is 0 if that is not the version of a release.
func releaseOf(version string) release.Release {
	for _, name := range []string{version, "ocp:" + version} {
		if parsed, err := release.Parse(name); err == nil {
			return parsed
		}
	}
	return release.Release{Name: kube.OneLine(version)}
}

// readReleases asks a cluster for its releases. If it is not being upgraded and the record agrees, that takes one request.
func readReleases(ctx context.Context, client *kube.Client, record state.Record) (state.SeenReleases, upgrade.Versions, error) {
	versions, err := upgrade.ReadVersions(ctx, client)
	if err != nil {
		return state.SeenReleases{}, versions, err
	}
	if versions.Running.Version == "" {
		return state.SeenReleases{}, versions, report.Errorf(report.KindUnsettled, "the cluster has not finished applying its first release").
			WithRemedy("Run `upikit why` to find the cause.")
	}
	var seen state.SeenReleases
	if versions.Running.Version != versions.Installed.Version {
		running := releaseOf(versions.Running.Version)
		seen.Upgraded = state.Release{Name: running.Name, Major: running.Major, Minor: running.Minor, Image: versions.Running.Image}
	}
	idle := versions.Requested == upgrade.Release{} && versions.Applying == upgrade.Release{}
	if idle && !record.Generation.Upgrade.Begun() && seen.Upgraded.Name == record.Generation.Upgraded.Name {
		return seen, versions, nil
	}
	whole, err := upgrade.Read(ctx, client)
	if err != nil {
		return seen, versions, err
	}
	if whole.Versions().Running != versions.Running {
		return seen, versions, kube.NotReadyError("the cluster's version has just changed")
	}
	if target, unfinished := whole.Target(); unfinished {
		// A request by image has no version until the cluster has accepted it.
		seen.Target = releaseOf(cmp.Or(target.Version, target.Image)).Name
	}
	return seen, whole.Versions(), nil
}

// glance returns what the cluster reports. It returns false if the cluster is not running, or does not respond quickly.
func (t releaseTracker) glance(ctx context.Context) (state.SeenReleases, bool) {
	record := t.cluster.Record()
	if record.Summary().Phase != report.PhaseInstalled {
		return state.SeenReleases{}, false
	}
	// Only root can find out whether the services are running.
	_, err := os.Stat(t.cluster.Serve())
	if !errors.Is(err, fs.ErrPermission) && !t.command.runtime(t.cluster).Services.Reachable() {
		return state.SeenReleases{}, false
	}
	client, err := t.command.platform.Kube(t.cluster)
	if err != nil {
		return state.SeenReleases{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	seen, _, err := readReleases(ctx, client, record)
	return seen, err == nil
}

// current returns the record with the release that the cluster reports. It saves nothing, and reads no input file.
func (t releaseTracker) current(ctx context.Context) state.Record {
	record := t.cluster.Record()
	if seen, ok := t.glance(ctx); ok {
		record.Observe(seen)
	}
	return record
}

// withAsked adds the release that the cluster's files ask for, if the cluster has a new release. As long as they keep
// asking for that, the upgrade stays in effect.
func (t releaseTracker) withAsked(ctx context.Context, seen state.SeenReleases) state.SeenReleases {
	record := t.cluster.Record()
	if seen.Upgraded.Name == "" || seen.Upgraded.Name == record.Generation.Upgraded.Name {
		return seen
	}
	seen.Upgraded.Asked = record.Running().Asked
	in, err := t.command.loader.LoadRecorded(ctx, record)
	if err != nil {
		return seen
	}
	asked := in.Lab.Release
	_, isSeries := release.ParseSeries(asked)
	sameProduct := strings.HasPrefix(strings.ToLower(asked), "ocp:") == releaseOf(seen.Upgraded.Name).IsOCP()
	if assets.Accepts(record, asked) || (release.IsChannel(asked) && !isSeries && sameProduct) {
		seen.Upgraded.Asked = asked
	}
	return seen
}

// save records what the cluster has reported. The command must have the lock.
func (t releaseTracker) save(ctx context.Context, seen state.SeenReleases) error {
	seen = t.withAsked(ctx, seen)
	return t.cluster.Update(func(r *state.Record) { r.Observe(seen) })
}

// client returns the task that downloads the new release's oc from the site that the cluster's files name. It returns
// false if that oc is present, or if the files cannot be read.
func (t releaseTracker) client(ctx context.Context) (assets.UpgradedClient, bool) {
	task := assets.UpgradedClient{State: t.cluster, Report: t.command.report}
	if task.Check(ctx).State == report.StepDone {
		return task, false
	}
	in, err := t.command.loader.LoadRecorded(ctx, t.cluster.Record())
	if err != nil {
		return task, false
	}
	task.Cache = t.command.cache(in.Lab.ReleaseURL)
	return task, true
}

// trackRelease records the release that the session's cluster reports. It ignores errors, because a full disk must not
// prevent the cluster from stopping, and the next command sees the same release.
func trackRelease(ctx context.Context, s *session) {
	tracker := releaseTracker{s.command, s.cluster}
	seen, ok := tracker.glance(ctx)
	if !ok {
		return
	}
	_ = tracker.save(ctx, seen)
	// `upgrade` must still know its goal. Otherwise, running it again after a kill would begin the next upgrade.
	if s.name != upgradeCommand {
		_ = s.cluster.Update((*state.Record).ForgetReachedGoal)
	}
}

// noteUnfinishedUpgrade tells the user that a command will change a cluster in the middle of an upgrade.
func noteUnfinishedUpgrade(s *session) {
	target := s.cluster.Record().Summary().UpgradingTo
	if target != "" && s.name != upgradeCommand && s.name != "snapshot restore" && s.name != "rebuild" {
		s.report.Note("", "the upgrade to %s has not finished, and continues whenever the nodes run; run `upikit upgrade` to follow it", target)
	}
}

// fetchUpgradedClient downloads the oc of an upgrade that `upgrade` has not followed to its end. It tries once in a session.
func fetchUpgradedClient(ctx context.Context, s *session) {
	if task, needed := (releaseTracker{s.command, s.cluster}).client(ctx); needed && !s.triedClient {
		s.triedClient = true
		_ = task.Apply(ctx) // The next command finds the download in the cache, and records it.
	}
}

// currentRecord is like [releaseTracker.current] for the selected cluster, for commands that compare it with the files.
// It returns record itself if the cluster does not exist yet.
func currentRecord(ctx context.Context, c *command, record state.Record) state.Record {
	paths, err := c.store.Paths(record.Plan.Cluster)
	if err != nil {
		return record
	}
	tracker := releaseTracker{c, state.View(paths, record)}
	if seen, ok := tracker.glance(ctx); ok {
		record.Observe(tracker.withAsked(ctx, seen))
	}
	return record
}

// currentClient returns the path of the oc for the release that the cluster runs. If no command has recorded that release
// yet, it downloads its oc.
func currentClient(ctx context.Context, c *command, cluster *state.Cluster) string {
	record := releaseTracker{c, cluster}.current(ctx)
	if record.RunningVersion() == cluster.Record().RunningVersion() {
		return record.Running().Client
	}
	if task, needed := (releaseTracker{c, state.View(cluster.Paths, record)}).client(ctx); needed {
		return cmp.Or(task.Fetch(ctx), record.Running().Client)
	}
	return record.Running().Client
}

// updateRelease puts the release that a cluster reports into its summary.
func updateRelease(ctx context.Context, c *command, summary *report.Cluster, cluster *state.Cluster) {
	current := releaseTracker{c, cluster}.current(ctx).Summary()
	summary.Release = current.Release
	summary.UpgradingTo = current.UpgradingTo
}

// updateListedReleases asks the running clusters in a list for their releases, all at the same time.
func updateListedReleases(ctx context.Context, c *command, clusters []report.Cluster) {
	var glances sync.WaitGroup
	for i, listed := range clusters {
		if cluster, err := c.store.Read(listed.Name); err == nil {
			glances.Go(func() { updateRelease(ctx, c, &clusters[i], cluster) })
		}
	}
	glances.Wait()
}
