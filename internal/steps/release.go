package steps

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func (w *World) release() engine.Step {
	return engine.Step{
		ID: "release", Title: "Fetch the release's installer and oc", Needs: []string{"doctor"}, Kind: report.KindOther,
		Check: w.checkRelease, Apply: w.applyRelease,
	}
}

// keepsPin says whether the pinned release still answers what is asked. A channel such
// as "stable" is followed once only.
func keepsPin(pinned state.Release, asked string) bool {
	exact, err := release.Parse(asked)
	return pinned.Name != "" && (asked == pinned.Asked || asked == "" || err == nil && exact.Name == pinned.Name)
}

func (w *World) checkRelease(context.Context) engine.Result {
	if record := w.State.Record(); record.Generation.Frozen() && otherChannel(record.Release, w.Lab.Release) {
		w.warn("the channel "+w.Lab.Release+" is asked for, but the nodes were booted with "+record.Release.Name+", which stays",
			"Ask for "+record.Release.Name+" again, or run `upikit rebuild` for a new install.")
	}
	return w.releaseState()
}

// otherChannel says whether a channel is asked for that the pin did not come from.
func otherChannel(pinned state.Release, asked string) bool {
	channel := func(name string) string {
		return cmp.Or(strings.ToLower(strings.Join(strings.Fields(name), "")), "stable")
	}
	_, inexact := release.Parse(asked)
	return asked != "" && inexact != nil && channel(asked) != channel(pinned.Asked)
}

func (w *World) releaseState() engine.Result {
	record := w.State.Record()
	pinned := record.Release
	asked, installer := w.Lab.Release, w.Lab.Installer
	_, inexact := release.Parse(asked)
	switch {
	case pinned.Name == "":
		return engine.Pending("fetch %s", cmp.Or(asked, installer, "the stable release"))
	case record.Generation.Frozen() && inexact == nil && !keepsPin(pinned, asked):
		return engine.Conflict(report.Errorf(report.KindConfig, "the nodes were booted with %s, and %s is asked for", pinned.Name, asked).
			WithRemedy("Ask for %s again, or run `upikit rebuild` for a new install.", pinned.Name))
	case !record.Generation.Frozen() && (!keepsPin(pinned, asked) || pinned.OwnInstaller != (installer != "") || pinned.OwnInstaller && installer != pinned.Installer):
		return engine.Drifted("another release or installer is asked for")
	}
	for _, program := range []string{pinned.Installer, pinned.Client} {
		// Once nodes have booted, the user's own installer has done its work.
		spent := program == pinned.Installer && pinned.OwnInstaller && record.Generation.Frozen()
		if _, err := os.Stat(program); err != nil && program != "" && !spent {
			return engine.Drifted("%s is gone", program)
		}
	}
	return engine.Done()
}

func (w *World) applyRelease(ctx context.Context) error {
	record := w.State.Record()
	asked, installer := w.Lab.Release, w.Lab.Installer
	spec := asked
	if record.Generation.Frozen() || keepsPin(record.Release, asked) && !record.Release.OwnInstaller && installer == "" {
		spec = record.Release.Name
	}
	var pinned state.Release
	var err error
	switch {
	case record.Generation.Frozen() && record.Release.OwnInstaller:
		pinned = record.Release
		pinned.Client = w.clientIfAny(ctx, pinned.Name)
	case installer != "" && !record.Generation.Frozen():
		pinned, err = w.adoptInstaller(ctx, installer, asked)
	default:
		pinned, err = w.fetchRelease(ctx, spec)
	}
	if err != nil {
		return err
	}
	pinned.Asked = asked
	if record.Generation.Frozen() {
		pinned.Asked = record.Release.Asked
	}
	w.note("release", "%s, from %s", pinned.Name, pinned.Image)
	if err := w.State.Update(func(r *state.Record) { r.Release = pinned }); err != nil {
		return err
	}
	return w.examineRelease(ctx)
}

func (w *World) fetchRelease(ctx context.Context, spec string) (state.Release, error) {
	resolved, recalled, err := w.Cache.ResolveOrRecall(ctx, spec)
	if err != nil {
		return state.Release{}, err
	}
	if recalled {
		w.note("release", "the release site is out of reach, so this is the release that `upikit cache fill` fetched")
	}
	pinned := state.Release{Name: resolved.Name, Major: resolved.Major, Minor: resolved.Minor}
	downloads, shared := errgroup.WithContext(ctx)
	downloads.Go(func() (err error) {
		pinned.Installer, err = w.Cache.Installer(shared, resolved)
		return err
	})
	downloads.Go(func() (err error) {
		pinned.Client, err = w.Cache.Client(shared, resolved)
		return err
	})
	if err := downloads.Wait(); err != nil {
		return state.Release{}, err
	}
	version, err := installerVersion(ctx, pinned.Installer)
	pinned.Image = version.ReleaseImage
	return pinned, err
}

// installerVersion refuses a release for other machines than x86-64, which only the bootstrap node would find out.
func installerVersion(ctx context.Context, path string) (ignition.Version, error) {
	version, err := ignition.Installer{Path: path}.Version(ctx)
	if err == nil && !slices.Contains([]string{"amd64", "multi", "unknown", ""}, version.Architecture) {
		err = report.Errorf(report.KindConfig, "%s installs a release for %s machines, and the nodes are x86-64", path, version.Architecture).
			WithRemedy("Use an x86-64 release's installer, which has a build for arm64 hosts too. Without `installer` and `releaseURL`, upikit downloads it.")
	}
	return version, err
}

// adoptInstaller pins the user's own installer. It decides the release, whatever was asked.
func (w *World) adoptInstaller(ctx context.Context, path, asked string) (state.Release, error) {
	version, err := installerVersion(ctx, path)
	if err != nil {
		return state.Release{}, err
	}
	pinned := state.Release{Name: version.Version, Image: version.ReleaseImage, Installer: path, OwnInstaller: true}
	own, known := release.FromInstaller(version.Version, version.ReleaseImage)
	if exact, err := release.Parse(asked); err == nil && !known {
		own, known = exact, true
	} else if err == nil && exact.Name != own.Name {
		w.warn("the installer "+path+" installs "+own.Name+", not "+exact.Name, "Give either `installer` or `release`.")
	}
	if known {
		pinned.Name, pinned.Major, pinned.Minor = own.Name, own.Major, own.Minor
	}
	pinned.Client = w.clientIfAny(ctx, pinned.Name)
	return pinned, ctx.Err()
}

// clientIfAny fetches oc for a user's own installer. The install does not need it, and may be offline.
func (w *World) clientIfAny(ctx context.Context, name string) string {
	named, err := release.Parse(name)
	if err != nil {
		return ""
	}
	path, err := w.Cache.Client(ctx, named)
	if err != nil && ctx.Err() == nil {
		w.warn("oc could not be fetched: "+err.Error(), "`upikit oc` will use the oc on PATH.")
	}
	return path
}

// installer is the pinned installer. Its warnings become notes of the step.
func (w *World) installer(stepID string) ignition.Installer {
	return ignition.Installer{
		Path: w.State.Record().Release.Installer, Secrets: w.Install.Secrets(),
		Warn: func(message string) { w.note(stepID, "openshift-install: %s", message) },
	}
}

func (w *World) maxSpec() string {
	pinned := w.State.Record().Release
	return ignition.MaxSpec(pinned.Major, pinned.Minor)
}
