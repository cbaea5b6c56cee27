package release

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Site describes where to download a release's files manually. Its URLs contain no credentials.
type Site struct {
	// Downloads is a URL with one directory for each version.
	Downloads string
	// Exactly one of these is set: the version, a URL that redirects to the version, the URL of a release.txt that names
	// it, or the URL of a list of all releases, in curl's syntax.
	Version, Redirect, Notes, List string
}

// Site returns the URLs that Resolve and the downloads would use for spec. It does not use the network.
func (s *Store) Site(spec string) (Site, error) {
	spec = normalise(spec)
	if spec == "" || spec == "stable" {
		site, err := s.site(okdSite)
		if err != nil {
			return Site{}, err
		}
		return Site{Downloads: displayURL(site.JoinPath("download")), Redirect: displayURL(site.JoinPath("latest"))}, nil
	}
	if channel, major, ok := ocpChannel(spec); ok {
		site, err := s.site(fmt.Sprintf(ocpSite, major))
		if err != nil {
			return Site{}, err
		}
		return Site{Downloads: displayURL(site), Notes: displayURL(site.JoinPath(channel, "release.txt"))}, nil
	}
	if _, ok := ParseSeries(spec); ok {
		site, err := s.site(okdSite)
		if err != nil {
			return Site{}, err
		}
		catalog, err := s.catalog()
		if err != nil {
			return Site{}, err
		}
		return Site{Downloads: displayURL(site.JoinPath("download")), List: catalog.location()}, nil
	}
	exact, err := Parse(spec)
	if err != nil {
		return Site{}, err
	}
	files, err := s.filesURL(exact)
	if err != nil {
		return Site{}, err
	}
	files.Path = path.Dir(files.Path)
	return Site{Downloads: displayURL(files), Version: exact.Version()}, nil
}

// IsChannel reports whether spec asks for the newest release of a channel, such as stable, 4.21 or ocp:fast-4.19.
func IsChannel(spec string) bool {
	_, isSeries := ParseSeries(spec)
	spec = strings.ToLower(strings.Join(strings.Fields(spec), ""))
	_, _, isOCP := ocpChannel(spec)
	return spec == "stable" || isSeries || isOCP
}

func ocpChannel(spec string) (channel, major string, ok bool) {
	parts := regexp.MustCompile(`^ocp:((?:stable|fast|latest|candidate)(?:-(\d+)\.\d+)?)$`).FindStringSubmatch(spec)
	if parts == nil {
		return "", "", false
	}
	if parts[2] == "" {
		parts[2] = "4"
	}
	return parts[1], parts[2], true
}
