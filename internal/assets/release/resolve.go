package release

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"

	"github.com/upikit/upikit/internal/assets/webclient"
	"github.com/upikit/upikit/report"
)

const (
	okdSite = "https://github.com/okd-project/okd/releases"
	ocpSite = "https://mirror.openshift.com/pub/openshift-v%s/x86_64/clients/ocp"
)

// Resolve returns the release for a name or a channel. Only channels use the network: "stable" (or the empty string),
// a version of OKD such as "4.21", and OCP's channels, such as "ocp:stable" and "ocp:stable-4.19".
func (s *Store) Resolve(ctx context.Context, spec string) (Release, error) {
	spec = normalise(spec)
	if spec == "" || spec == "stable" {
		return s.latestOKD(ctx)
	}
	if series, ok := ParseSeries(spec); ok {
		return s.newestInSeries(ctx, series)
	}
	if channel, major, ok := ocpChannel(spec); ok {
		return s.latestOCP(ctx, channel, major)
	}
	return Parse(spec)
}

func (s *Store) latestOKD(ctx context.Context) (Release, error) {
	site, err := s.site(okdSite)
	if err != nil {
		return Release{}, err
	}
	latest := site.JoinPath("latest")
	remedy := skipLookupRemedy(Example)
	web := s.newClient(s.siteAdvice(remedy))
	defer web.CloseIdleConnections()
	// The redirect's target contains the tag. Do not follow it, because a mirror may not serve that page.
	var tag string
	web.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if path.Base(path.Dir(path.Clean(next.URL.Path))) == "tag" {
			tag = path.Base(next.URL.Path)
			return http.ErrUseLastResponse
		}
		return webclient.CheckRedirect(next, via)
	}
	if _, err := web.text(ctx, latest); err != nil && tag == "" {
		return Release{}, fmt.Errorf("find the latest OKD release: %w", err)
	}
	release, ok := parseName(tag)
	switch {
	case !ok:
		return Release{}, report.Errorf(report.KindHost, "%s does not redirect to an OKD release", displayURL(latest)).WithRemedy("%s", remedy)
	case release.IsPreview():
		return Release{}, report.Errorf(report.KindConfig, "the latest OKD release, %s, is a preview, not a stable release", tag).WithRemedy("%s", remedy)
	}
	return release, nil
}

func (s *Store) latestOCP(ctx context.Context, channel, major string) (Release, error) {
	site, err := s.site(fmt.Sprintf(ocpSite, major))
	if err != nil {
		return Release{}, err
	}
	notes := site.JoinPath(channel, "release.txt")
	remedy := skipLookupRemedy(ExampleOCP)
	web := s.newClient(s.siteAdvice(remedy))
	defer web.CloseIdleConnections()
	text, err := web.text(ctx, notes)
	if err != nil {
		return Release{}, fmt.Errorf("find the latest OCP release in channel %s: %w", channel, err)
	}
	if name := regexp.MustCompile(`(?m)^Name:\s+(\S+)`).FindStringSubmatch(text); name != nil {
		if release, ok := parseName(ocpPrefix + name[1]); ok {
			return release, nil
		}
	}
	return Release{}, report.Errorf(report.KindHost, "%s does not name an OCP release", displayURL(notes)).WithRemedy("%s", remedy)
}

// skipLookupRemedy returns the remedy for a failed channel lookup.
func skipLookupRemedy(example string) string {
	return "To skip this lookup, choose an exact release: pass `--release " + example + "`, for example, or set `release` in lab.yaml."
}

// filesURL returns the URL of the directory that contains a release's archives and their checksums.
func (s *Store) filesURL(r Release) (*url.URL, error) {
	upstream := okdSite
	directory := "download/" + r.Version()
	if r.IsOCP() {
		upstream = fmt.Sprintf(ocpSite, fmt.Sprint(r.Major))
		directory = r.Version()
	}
	site, err := s.site(upstream)
	if err != nil {
		return nil, err
	}
	return site.JoinPath(directory), nil
}

// site returns the user's releaseURL if there is one, and otherwise the given official site.
func (s *Store) site(upstream string) (*url.URL, error) {
	if s.BaseURL == "" {
		return parseURL("the release site", upstream)
	}
	return parseURL("releaseURL", s.BaseURL)
}
