package release

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Site says where a person finds a release's files. Its URLs hold no credentials.
type Site struct {
	// Downloads has a directory for each version.
	Downloads string
	// One of these is set: the version itself, a URL that redirects to it, or that of a release.txt that names it.
	Version, Redirect, Notes string
}

// Site finds what Resolve and the downloads would use for spec, without the network.
func (s *Store) Site(spec string) (Site, error) {
	spec = normalise(spec)
	if spec == "" || spec == "stable" {
		site, err := s.site(okdSite)
		if err != nil {
			return Site{}, err
		}
		return Site{Downloads: shown(site.JoinPath("download")), Redirect: shown(site.JoinPath("latest"))}, nil
	}
	if channel, major, ok := ocpChannel(spec); ok {
		site, err := s.site(fmt.Sprintf(ocpSite, major))
		if err != nil {
			return Site{}, err
		}
		return Site{Downloads: shown(site), Notes: shown(site.JoinPath(channel, "release.txt"))}, nil
	}
	exact, err := Parse(spec)
	if err != nil {
		return Site{}, err
	}
	files, err := s.files(exact)
	if err != nil {
		return Site{}, err
	}
	files.Path = path.Dir(files.Path)
	return Site{Downloads: shown(files), Version: exact.Version()}, nil
}

// IsChannel reports whether spec asks for the newest release of a channel, such as stable or ocp:fast-4.19.
func IsChannel(spec string) bool {
	spec = strings.ToLower(strings.Join(strings.Fields(spec), ""))
	_, _, isOCP := ocpChannel(spec)
	return spec == "stable" || isOCP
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
