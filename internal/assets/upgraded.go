package assets

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Accepts reports whether a cluster's installed or running release satisfies the requested one.
func Accepts(record state.Record, asked string) bool {
	return PinSatisfies(record.Release, asked) || PinSatisfies(record.Generation.Upgraded, asked)
}

// releaseConflict returns the error for files that name another release than the one that the nodes have booted with.
func releaseConflict(record state.Record, asked release.Release) error {
	running := record.Running()
	err := report.Errorf(report.KindConfig, "cannot change the release from %s to %s, because the nodes have already booted", running.Name, asked.Name)
	if canUpgrade(record, asked) {
		return err.WithRemedy("Run `upikit upgrade --to %s` to upgrade the cluster, or set the release back to %s.", asked.Name, running.Name)
	}
	return err.WithRemedy("Set the release back to %s, or %s.", running.Name, rebuildAdvice)
}

func canUpgrade(record state.Record, to release.Release) bool {
	running, err := release.Parse(record.RunningVersion())
	return err == nil && !record.Generation.NodesComplete.IsZero() && running.IsOCP() == to.IsOCP() && release.Compare(running, to) < 0
}

// mayBeNewer reports whether a channel may have a newer release than the running one.
func mayBeNewer(running state.Release, channel string) bool {
	series, isSeries := release.ParseSeries(channel)
	return !isSeries || cmp.Or(cmp.Compare(series.Major, running.Major), cmp.Compare(series.Minor, running.Minor)) > 0
}

// UpgradedClient is the task that downloads the oc of the release to which a cluster was upgraded.
type UpgradedClient struct {
	State  *state.Cluster
	Cache  *release.Store
	Report engine.Reporter
}

// Check reports whether that oc is missing.
func (u UpgradedClient) Check(context.Context) engine.Result {
	upgraded := u.State.Record().Generation.Upgraded
	if _, err := os.Stat(upgraded.Client); err == nil || upgraded.Major == 0 {
		return engine.Done()
	}
	return engine.Pending("download the oc of %s", upgraded.Name)
}

// Apply downloads oc and records its path.
func (u UpgradedClient) Apply(ctx context.Context) error {
	path := u.Fetch(ctx)
	if path == "" {
		return ctx.Err()
	}
	return u.State.Update(func(r *state.Record) { r.Generation.Upgraded.Client = path })
}

// Fetch downloads oc and returns its path. A failure is only a warning, because the previous oc works for most purposes.
func (u UpgradedClient) Fetch(ctx context.Context) string {
	name := u.State.Record().RunningVersion()
	path, err := u.Cache.Client(ctx, release.Release{Name: name})
	if err != nil && ctx.Err() == nil {
		u.Report.Warn(warning.OCDownload, "could not download the oc of "+name+", so upikit uses an older one: "+err.Error(),
			"Run `upikit up` to try again.")
	}
	return path
}

// PrepareImageCache stores the list of a release's images in the image cache, so that `cache prune` knows which of them
// belong together. The nodes pull directly from any repository that the install did not mirror, which it notes.
func (s Sources) PrepareImageCache(ctx context.Context, image string) {
	installed := s.State.Record().Generation.Cache
	if installed.Dir == "" || !s.Lab.Cache {
		return
	}
	store, _ := imagecache.Create(installed.Dir) // The services step reports this error.
	ctx, cancel := context.WithTimeout(ctx, imageListTimeout)
	defer cancel()
	err := s.withImageCache(store, func(images *imagecache.Cache) error {
		listed, err := images.Release(ctx, image)
		for _, repository := range listed.Repositories() {
			if !slices.Contains(installed.Repositories, repository) {
				s.Report.Note(stepid.RequestUpgrade, "the nodes will pull from %s without the image cache, because the installed release did not use that repository", repository)
			}
		}
		return err
	})
	if err != nil {
		s.Report.Warn(warning.CacheFailing, "the image cache could not read the new release's list of images: "+err.Error(),
			"The upgrade continues. If the cache cannot download an image, the nodes pull it from its source.")
	}
}
