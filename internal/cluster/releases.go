package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/badrelease"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// listLimit is how long Releases waits for the site before it lists the cache instead.
const listLimit = 30 * time.Second

// Releases lists the releases on the site and in the cache, newest first. If version is not empty, it lists only those
// of that version of OKD. If the site cannot be read, it warns and lists the cache.
func Releases(ctx context.Context, o Options, version string) ([]report.Release, error) {
	series, filtered := release.ParseSeries(version)
	if version != "" && !filtered {
		return nil, report.Errorf(report.KindUsage, "%.80q is not a version of OKD", version).
			WithRemedy("Specify a version such as %s, or run `upikit releases` to list all versions.", release.ExampleSeries)
	}
	c := newCommand(ctx, o)
	defer c.close()
	site, err := c.loader.ReleaseURL(ctx)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	listed, err := c.cache(site).List(limited)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		warnOfCacheOnly(c, err)
	}
	cached := cachedReleases(c, site)
	for _, r := range cached {
		if !slices.ContainsFunc(listed, func(l release.Listed) bool { return l.Release == r }) {
			listed = append(listed, release.Listed{Release: r, Preview: r.IsPreview()})
		}
	}
	slices.SortFunc(listed, func(a, b release.Listed) int { return release.Compare(b.Release, a.Release) })
	releases := []report.Release{}
	for _, l := range listed {
		if filtered && !series.Contains(l.Release) {
			continue
		}
		defect, bad := badrelease.Lookup(l.Name)
		releases = append(releases, report.Release{
			Name: l.Name, Version: release.Series{Major: l.Major, Minor: l.Minor}.String(), Preview: l.Preview,
			KnownBad: bad, Defect: defect.Reason, Cached: slices.Contains(cached, l.Release),
		})
	}
	return releases, nil
}

func warnOfCacheOnly(c *command, cause error) {
	reason := cause.Error()
	remedy := report.Classify(cause, report.KindHost).Remedy
	if errors.Is(cause, context.DeadlineExceeded) {
		reason = "the release site did not respond within " + listLimit.String()
		remedy = "Check the network. If this host uses a proxy, set HTTPS_PROXY."
	}
	c.report.Warn(warning.ReleaseLookup, "showing only the releases in the cache: "+reason, remedy)
}

// CachedReleaseNames lists the releases whose installer is in the cache. It does not use the network.
func CachedReleaseNames(ctx context.Context, o Options) ([]string, error) {
	c := newCommand(ctx, o)
	defer c.close()
	site, err := c.loader.ReleaseURL(ctx)
	var names []string
	for _, r := range cachedReleases(c, site) {
		names = append(names, r.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// cachedReleases includes root's cache for a user who is not root, because that is the one that `sudo upikit up` uses.
// It may list a release twice.
func cachedReleases(c *command, site string) []release.Release {
	cache := c.cache(site)
	cached := cache.Cached()
	if c.options.CacheDir == "" && cache.Dir != systemCacheDir {
		cache.Dir = systemCacheDir
		cached = append(cached, cache.Cached()...)
	}
	return cached
}
