// Package release names OKD and OCP releases, and keeps a verified cache of
// their installers, clients and boot images.
package release

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/upikit/upikit/report"
)

const (
	ocpPrefix  = "ocp:"
	numbers    = `([1-9]\d{0,2})\.(\d{1,3})\.\d{1,4}`
	okdPattern = `^` + numbers + `-(?:0\.)?okd(?:-[0-9a-z]+(?:[.-][0-9a-z]+){0,7})$`
	ocpPattern = `^` + ocpPrefix + numbers + `(?:-(?:ec|rc|fc)\.\d{1,3})?$`
	nameRemedy = "Set the release to stable, an OKD tag such as 4.17.0-okd-scos.0 (listed at " + okdSite + "), ocp:stable, or an OCP version such as ocp:4.19.3."
)

// Release is one exact version of OKD or OCP.
type Release struct {
	// Name is an OKD tag, or "ocp:" and a version. Parse gives the same Release back.
	Name         string
	Major, Minor int
}

// Parse reads an OKD tag of any era, or "ocp:" and a version. For channels, see Store.Resolve.
func Parse(name string) (Release, error) {
	name = normalise(name)
	if release, ok := match(name); ok {
		return release, nil
	}
	err := report.Errorf(report.KindConfig, "%.80q is not a release", name)
	if _, ok := match(ocpPrefix + name); ok {
		return Release{}, err.WithRemedy("For OCP write ocp:%s. For OKD give the whole tag, such as 4.17.0-okd-scos.0.", name)
	}
	return Release{}, err.WithRemedy(nameRemedy)
}

// FromInstaller gives the release that an installer's `version` output amounts to.
// It reports false for a development build.
func FromInstaller(version, releaseImage string) (Release, bool) {
	version = normalise(version)
	if release, ok := match(version); ok {
		return release, true
	}
	repository, tag := splitImage(releaseImage)
	if release, ok := match(tag); ok {
		return release, true
	}
	// A bare version could be anybody's build. Mirrors rename the repository, but pin a digest.
	official := strings.HasSuffix(repository, "/ocp-release")
	mirrored := strings.Contains(releaseImage, "@sha256:") && !strings.Contains(repository, "okd") && !strings.Contains(repository, "/origin/")
	if official || mirrored {
		return match(ocpPrefix + version)
	}
	return Release{}, false
}

// isOCP reports whether this is Red Hat's product, which needs a real pull secret.
func (r Release) isOCP() bool { return strings.HasPrefix(r.Name, ocpPrefix) }

// Version is the name as upstream's file names have it.
func (r Release) Version() string { return strings.TrimPrefix(r.Name, ocpPrefix) }

func (r Release) preview() bool {
	return regexp.MustCompile(`[.-](ec|rc|fc)\.\d`).MatchString(r.Name)
}

func normalise(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if version, ok := strings.CutPrefix(name, ocpPrefix); ok {
		return ocpPrefix + strings.TrimPrefix(strings.TrimSpace(version), "v")
	}
	if regexp.MustCompile(`^v\d`).MatchString(name) {
		return name[1:]
	}
	return name
}

func match(name string) (Release, bool) {
	for _, pattern := range []string{okdPattern, ocpPattern} {
		if parts := regexp.MustCompile(pattern).FindStringSubmatch(name); parts != nil && len(name) <= 80 {
			major, _ := strconv.Atoi(parts[1])
			minor, _ := strconv.Atoi(parts[2])
			return Release{Name: name, Major: major, Minor: minor}, true
		}
	}
	return Release{}, false
}

func splitImage(image string) (repository, tag string) {
	repository, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		return repository[:colon], repository[colon+1:]
	}
	return repository, ""
}
