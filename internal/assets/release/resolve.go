package release

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"

	"github.com/upikit/upikit/report"
)

const (
	okdSite = "https://github.com/okd-project/okd/releases"
	ocpSite = "https://mirror.openshift.com/pub/openshift-v%s/x86_64/clients/ocp"
)

// Resolve turns what a user wrote into a release. Only channels use the network:
// "stable" (or nothing), and OCP's, such as "ocp:stable" and "ocp:stable-4.19".
func (s *Store) Resolve(ctx context.Context, spec string) (Release, error) {
	spec = normalise(spec)
	if spec == "" || spec == "stable" {
		return s.latestOKD(ctx)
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
	web := s.newClient()
	defer web.CloseIdleConnections()
	// The redirect is the answer. A mirror need not serve the page that it leads to.
	var tag string
	web.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if path.Base(path.Dir(path.Clean(next.URL.Path))) == "tag" {
			tag = path.Base(next.URL.Path)
			return http.ErrUseLastResponse
		}
		return checkRedirect(next, via)
	}
	if _, err := web.text(ctx, latest); err != nil && tag == "" {
		return Release{}, fmt.Errorf("find the latest OKD release: %w", err)
	}
	release, ok := match(tag)
	const remedy = "Name a release, such as 4.17.0-okd-scos.0, with --release or in lab.yaml."
	switch {
	case !ok:
		return Release{}, report.Errorf(report.KindHost, "%s does not redirect to an OKD release", shown(latest)).WithRemedy(remedy)
	case release.preview():
		return Release{}, report.Errorf(report.KindConfig, "the latest OKD release, %s, is a preview and not stable", tag).WithRemedy(remedy)
	}
	return release, nil
}

func (s *Store) latestOCP(ctx context.Context, channel, major string) (Release, error) {
	site, err := s.site(fmt.Sprintf(ocpSite, major))
	if err != nil {
		return Release{}, err
	}
	notes := site.JoinPath(channel, "release.txt")
	web := s.newClient()
	defer web.CloseIdleConnections()
	text, err := web.text(ctx, notes)
	if err != nil {
		return Release{}, fmt.Errorf("find OCP's %s release: %w", channel, err)
	}
	if name := regexp.MustCompile(`(?m)^Name:\s+(\S+)`).FindStringSubmatch(text); name != nil {
		if release, ok := match(ocpPrefix + name[1]); ok {
			return release, nil
		}
	}
	return Release{}, report.Errorf(report.KindHost, "%s names no OCP release", shown(notes)).
		WithRemedy("Name a release, such as ocp:4.19.3, with --release or in lab.yaml.")
}

// files is the directory that holds a release's archives and their checksums.
func (s *Store) files(r Release) (*url.URL, error) {
	upstream, directory := okdSite, "download/"+r.Version()
	if r.isOCP() {
		upstream, directory = fmt.Sprintf(ocpSite, fmt.Sprint(r.Major)), r.Version()
	}
	site, err := s.site(upstream)
	if err != nil {
		return nil, err
	}
	return site.JoinPath(directory), nil
}

func (s *Store) site(upstream string) (*url.URL, error) {
	if s.BaseURL == "" {
		return parseURL("the release site", upstream)
	}
	return parseURL("releaseURL", s.BaseURL)
}
