package release

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/badrelease"
	"github.com/upikit/upikit/report"
)

// Listed is a release that the site offers.
type Listed struct {
	Release
	// Preview is true if the name or the site says that the release is not stable.
	Preview bool
}

// catalog is the list of releases of one kind of site.
type catalog interface {
	read(ctx context.Context) ([]Listed, error)
	// location returns the URL of the list for curl, without credentials.
	location() string
}

// catalog returns GitHub's API for a site on GitHub, and the index of the download directory for any other site.
func (s *Store) catalog() (catalog, error) {
	site, err := s.site(okdSite)
	if err != nil {
		return nil, err
	}
	advice := s.siteAdvice(skipLookupRemedy(Example))
	if site.Host == "github.com" {
		api := &url.URL{Scheme: "https", Host: "api.github.com", Path: path.Join("/repos", site.Path)}
		return newGitHubCatalog(api, s.newClient(advice)), nil
	}
	advice.wrongURL = advice.withAlternative("Check `releaseURL` in lab.yaml, and turn on directory listings on that server.")
	return indexCatalog{index: site.JoinPath("download/"), web: s.newClient(advice)}, nil
}

// List returns the OKD releases that the site offers, newest first.
func (s *Store) List(ctx context.Context) ([]Listed, error) {
	catalog, err := s.catalog()
	if err != nil {
		return nil, err
	}
	listed, err := catalog.read(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the OKD releases: %w", err)
	}
	slices.SortFunc(listed, func(a, b Listed) int { return Compare(b.Release, a.Release) })
	return slices.CompactFunc(listed, func(a, b Listed) bool { return a.Name == b.Name }), nil
}

// indexCatalog is the page that a web server generates for a mirror's download directory.
type indexCatalog struct {
	index *url.URL
	web   *client
}

func (c indexCatalog) location() string { return displayURL(c.index) }

func (c indexCatalog) read(ctx context.Context) ([]Listed, error) {
	defer c.web.CloseIdleConnections()
	page, err := c.web.text(ctx, c.index)
	if err != nil {
		return nil, err
	}
	var listed []Listed
	for _, link := range regexp.MustCompile(`(?i)href=["']?([^"'\s>?]+)`).FindAllStringSubmatch(page, -1) {
		if release, ok := parseName(path.Base(link[1])); ok && !release.IsOCP() {
			listed = append(listed, Listed{Release: release, Preview: release.IsPreview()})
		}
	}
	if len(listed) == 0 {
		return nil, report.Errorf(report.KindHost, "%s has no link to a release", displayURL(c.index)).WithRemedy("%s", c.web.advice.wrongURL)
	}
	return listed, nil
}

// newestInSeries returns the newest stable release of a version that is not known to be bad.
func (s *Store) newestInSeries(ctx context.Context, series Series) (Release, error) {
	listed, err := s.List(ctx)
	if err != nil {
		return Release{}, err
	}
	listed = slices.DeleteFunc(listed, func(l Listed) bool { return !series.Contains(l.Release) })
	for _, candidate := range listed {
		if _, bad := badrelease.Lookup(candidate.Name); !bad && !candidate.Preview {
			return candidate.Release, nil
		}
	}
	if len(listed) > 0 {
		return Release{}, report.Errorf(report.KindConfig, "every release of OKD %s is a preview or is known to be bad", series).
			WithRemedy("Choose another version from `upikit releases`, or specify a full name such as %s.", listed[0].Name)
	}
	remedy := "Choose a version from `upikit releases`."
	if series.Minor > 0 && series.Minor < 10 {
		remedy += fmt.Sprintf(` If you meant %[1]s0, write "%[1]s0" in quotes, because tools that rewrite YAML drop the final zero of a number.`, series)
	}
	return Release{}, report.Errorf(report.KindConfig, "the release site has no release of OKD %s", series).WithRemedy("%s", remedy)
}

// Cached returns the releases from this site whose installer is in the cache, newest first.
func (s *Store) Cached() []Release {
	entries, _ := os.ReadDir(s.path("programs")) // A cache that cannot be read has nothing to offer.
	anyArchSuffix := regexp.MustCompile(`-(arm64|ppc64le|s390x)$`)
	var cached []Release
	for _, entry := range entries {
		version, _, _ := strings.Cut(entry.Name(), "@")
		version = anyArchSuffix.ReplaceAllString(version, "")
		release, ok := parseName(version)
		if !ok {
			release, ok = parseName(ocpPrefix + version)
		}
		if !ok {
			continue
		}
		files, err := s.filesURL(release)
		if err == nil && s.programsDir(release, files) == entry.Name() && isProgram(s.path("programs", entry.Name(), "openshift-install")) {
			cached = append(cached, release)
		}
	}
	slices.SortFunc(cached, func(a, b Release) int { return Compare(b, a) })
	return cached
}
