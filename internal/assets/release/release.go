// Package release parses and resolves the names of OKD and OCP releases, and keeps a verified cache of their installers,
// clients and boot images.
package release

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/upikit/upikit/report"
)

const (
	ocpPrefix      = "ocp:"
	versionPattern = `([1-9]\d{0,2})\.(\d{1,3})\.\d{1,4}`
	okdPattern     = `^` + versionPattern + `-(?:0\.)?okd(?:-[0-9a-z]+(?:[.-][0-9a-z]+){0,7})$`
	ocpPattern     = `^` + ocpPrefix + versionPattern + `(?:-(?:ec|rc|fc)\.\d{1,3})?$`
	nameRemedy     = "Set the release to stable, a version such as " + ExampleSeries + ", or an OKD tag such as " + Example + " (run `upikit releases` to list them). " +
		"For OCP, use ocp:stable or a version such as " + ExampleOCP + "."
)

// Release is one exact version of OKD or OCP.
type Release struct {
	// Name is an OKD tag, or "ocp:" and a version. Parse(Name) returns the same Release.
	Name         string
	Major, Minor int
}

// Parse parses an OKD tag in any of its past or current formats, or "ocp:" and a version. For channels, see
// Store.Resolve.
func Parse(name string) (Release, error) {
	name = normalise(name)
	if release, ok := parseName(name); ok {
		return release, nil
	}
	err := report.Errorf(report.KindConfig, "%.80q is not a valid release name", name)
	if _, ok := parseName(ocpPrefix + name); ok {
		return Release{}, err.WithRemedy("For OKD, use stable or a full tag such as %s. For OCP, use ocp:%s.", Example, name)
	}
	return Release{}, err.WithRemedy(nameRemedy)
}

// FromInstaller identifies a release from an installer's `version` output. It returns false for a development build.
func FromInstaller(version, releaseImage string) (Release, bool) {
	version = normalise(version)
	if release, ok := parseName(version); ok {
		return release, true
	}
	repository, tag := splitImage(releaseImage)
	if release, ok := parseName(tag); ok {
		return release, true
	}
	// A plain version number does not show who built the installer, so check the release image. A mirror renames the
	// repository, but still pins a digest.
	official := strings.HasSuffix(repository, "/ocp-release")
	mirrored := strings.Contains(releaseImage, "@sha256:") && !strings.Contains(repository, "okd") && !strings.Contains(repository, "/origin/")
	if official || mirrored {
		return parseName(ocpPrefix + version)
	}
	return Release{}, false
}

// IsOCP reports whether this is Red Hat's product, which needs a real pull secret.
func (r Release) IsOCP() bool { return strings.HasPrefix(r.Name, ocpPrefix) }

// Version returns the name as it appears in the release's file names.
func (r Release) Version() string { return strings.TrimPrefix(r.Name, ocpPrefix) }

// IsPreview reports whether this is a beta, or an engineering, feature or release candidate.
func (r Release) IsPreview() bool {
	return regexp.MustCompile(`[.-]((ec|rc|fc)\.\d|(beta|rc)\d*$)`).MatchString(r.Name)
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

func parseName(name string) (Release, bool) {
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
