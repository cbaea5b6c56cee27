package teach

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/badrelease"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// releaseTutor writes the lessons on the release.
type releaseTutor struct{ tutor }

const (
	installerFile = "bin/openshift-install"
	clientFile    = "bin/oc"
)

func (t releaseTutor) teachRelease(context.Context) (Tutorial, error) {
	tutorial := Tutorial{Review: t.reviewRelease, Adopt: t.adoptRelease, Lesson: report.Lesson{
		Why: "Each release has its own installer. The installer contains the digest of the release image, which lists all the other container images. " +
			"When you choose the installer, you therefore choose the version of the whole cluster. oc is the command-line client.",
		Hints: []string{"Put both programs in bin/. To see the release, run `openshift-install version`."},
	}}
	if t.lab.Installer != "" {
		tutorial.Adopt = nil
		tutorial.Lesson.Actions = []report.Action{newAction("Use the installer that you specified. Make sure that oc is on PATH.",
			"mkdir -p bin", shell.Sprintf("ln -sfr %s "+installerFile, t.lab.Installer), "openshift-install version")}
		return tutorial, nil
	}
	spec := t.lab.Release
	if assets.PinSatisfies(t.record.Release, spec) && !t.record.Release.OwnInstaller {
		spec = t.record.Release.Name
	}
	site, err := t.Release.Cache.Site(spec)
	choose := shell.Sprintf("release=%s", site.Version)
	if site.Redirect != "" {
		choose = shell.Sprintf(`release=$(basename "$(curl -fsSI -o /dev/null -w '%%{redirect_url}' %s)")`, site.Redirect)
	} else if site.Notes != "" {
		choose = shell.Sprintf(`release=$(curl -fsSL %s | awk '$1 == "Name:" { print $2 }')`, site.Notes)
	} else if series, ok := release.ParseSeries(spec); ok {
		choose = newestInSeriesCommand(site.List, series)
	}
	tutorial.Lesson.Actions = []report.Action{
		newAction("Download the two archives and their checksums.", choose,
			shell.Sprintf(`curl -fL --remote-name-all %s/"$release"/{sha256sum.txt,openshift-{install,client}-linux-"$release".tar.gz}`, site.Downloads)),
		newAction("Verify the checksums, and unpack the archives.", "mkdir -p bin", "sha256sum --check --ignore-missing sha256sum.txt",
			`tar -C bin -xzf "openshift-install-linux-$release.tar.gz" openshift-install`,
			`tar -C bin -xzf "openshift-client-linux-$release.tar.gz" oc`, "openshift-install version"),
	}
	return tutorial, err
}

// newestInSeriesCommand returns a command that chooses a version's newest stable release that is not known to be bad.
// The list is either GitHub's JSON or a directory listing.
func newestInSeriesCommand(list string, series release.Series) string {
	pattern := `(tag_name": ?"|href="([^"]*/)?)\K` + regexp.QuoteMeta(series.String()) + `\.\d+-(okd-scos\.\d+|0\.okd-[\d-]+)(?=[/"])`
	command := shell.Sprintf("curl -fsSL %s | grep -oP %s", list, pattern)
	for _, name := range badrelease.Names() {
		if strings.HasPrefix(name, series.String()+".") {
			command += shell.Sprintf(" | grep -vxF %s", name)
		}
	}
	return "release=$(" + command + " | sort -V | tail -n 1)"
}

func (t releaseTutor) reviewRelease(ctx context.Context) ([]string, error) {
	if t.lab.Installer != "" {
		return t.missingFiles(installerFile), nil
	}
	if missing := t.missingFiles(installerFile, clientFile); len(missing) > 0 {
		return missing, nil
	}
	pinned, err := t.releaseFromInstaller(ctx)
	if err != nil {
		return []string{err.Error()}, ctx.Err()
	}
	if version := (release.Release{Major: pinned.Major, Minor: pinned.Minor}); t.record.Plan.InPlace() && !version.InstallsInPlace() {
		return []string{fmt.Sprintf("%s installs release %s, but `boot: in-place` requires 4.19 or later", installerFile, pinned.Name)}, nil
	}
	series, isSeries := release.ParseSeries(t.lab.Release)
	found := release.Release{Name: pinned.Name, Major: pinned.Major, Minor: pinned.Minor}
	if isSeries && !series.Contains(found) && !t.record.Generation.AnyNodeBooted() {
		return []string{fmt.Sprintf("%s installs release %s, but the cluster requires OKD %s", installerFile, pinned.Name, series)}, nil
	}
	want, err := release.Parse(t.lab.Release)
	if t.record.Generation.AnyNodeBooted() {
		want.Name = t.record.Release.Name
		err = nil
	}
	if err == nil && want.Name != pinned.Name {
		return []string{fmt.Sprintf("%s installs release %s, but the cluster requires %s", installerFile, pinned.Name, want.Name)}, nil
	}
	return nil, nil
}

func (t releaseTutor) releaseFromInstaller(ctx context.Context) (state.Release, error) {
	version, err := assets.InstallerVersion(ctx, t.path(installerFile))
	named, _ := release.FromInstaller(version.Version, version.ReleaseImage)
	return state.Release{
		Asked: t.lab.Release, Name: cmp.Or(named.Name, version.Version), Major: named.Major, Minor: named.Minor,
		Image: version.ReleaseImage, Installer: t.path(installerFile), Client: t.path(clientFile),
	}, err
}

func (t releaseTutor) adoptRelease(ctx context.Context) error {
	pinned, err := t.releaseFromInstaller(ctx)
	if err != nil {
		return err
	}
	return t.State.Update(func(r *state.Record) { r.Release = pinned })
}
