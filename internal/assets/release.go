package assets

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
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Release is the task that pins the release and fetches its openshift-install and oc.
type Release struct{ Sources }

// KeepsPin says whether the pinned release still answers what is asked. A channel such
// as "stable" is followed once only.
func KeepsPin(pinned state.Release, asked string) bool {
	exact, err := release.Parse(asked)
	return pinned.Name != "" && (asked == pinned.Asked || asked == "" || err == nil && exact.Name == pinned.Name)
}

// Check is PinState, with a warning if another channel is asked for too late.
func (r Release) Check(context.Context) engine.Result {
	if record := r.State.Record(); record.Generation.AnyNodeBooted() && otherChannel(record.Release, r.Lab.Release) {
		r.Report.Warn(warning.ReleaseKept, "the channel "+r.Lab.Release+" is asked for, but the nodes were booted with "+record.Release.Name+", which stays",
			"Ask for "+record.Release.Name+" again, or run `upikit rebuild` for a new install.")
	}
	return r.PinState()
}

// otherChannel says whether a channel is asked for that the pin did not come from.
func otherChannel(pinned state.Release, asked string) bool {
	channel := func(name string) string {
		return cmp.Or(strings.ToLower(strings.Join(strings.Fields(name), "")), "stable")
	}
	_, inexact := release.Parse(asked)
	return asked != "" && inexact != nil && channel(asked) != channel(pinned.Asked)
}

// PinState compares the pinned release with the one that is asked for.
func (r Release) PinState() engine.Result {
	record := r.State.Record()
	pinned := record.Release
	asked, installer := r.Lab.Release, r.Lab.Installer
	_, inexact := release.Parse(asked)
	switch {
	case pinned.Name == "":
		return engine.Pending("fetch %s", cmp.Or(asked, installer, "the stable release"))
	case record.Generation.AnyNodeBooted() && inexact == nil && !KeepsPin(pinned, asked):
		return engine.Conflict(report.Errorf(report.KindConfig, "the nodes were booted with %s, and %s is asked for", pinned.Name, asked).
			WithRemedy("Ask for %s again, or run `upikit rebuild` for a new install.", pinned.Name))
	case !record.Generation.AnyNodeBooted() && (!KeepsPin(pinned, asked) || pinned.OwnInstaller != (installer != "") || pinned.OwnInstaller && installer != pinned.Installer):
		return engine.Drifted("another release or installer is asked for")
	}
	for _, program := range []string{pinned.Installer, pinned.Client} {
		// Once nodes have booted, the user's own installer has done its work.
		spent := program == pinned.Installer && pinned.OwnInstaller && record.Generation.AnyNodeBooted()
		if _, err := os.Stat(program); err != nil && program != "" && !spent {
			return engine.Drifted("%s is gone", program)
		}
	}
	return engine.Done()
}

// Apply resolves and pins the release, and fetches its programs.
func (r Release) Apply(ctx context.Context) error {
	record := r.State.Record()
	asked, installer := r.Lab.Release, r.Lab.Installer
	spec := asked
	if record.Generation.AnyNodeBooted() || KeepsPin(record.Release, asked) && !record.Release.OwnInstaller && installer == "" {
		spec = record.Release.Name
	}
	var pinned state.Release
	var err error
	switch {
	case record.Generation.AnyNodeBooted() && record.Release.OwnInstaller:
		pinned = record.Release
		pinned.Client = r.clientIfAny(ctx, pinned.Name)
	case installer != "" && !record.Generation.AnyNodeBooted():
		pinned, err = r.adoptInstaller(ctx, installer, asked)
	default:
		pinned, err = r.fetchRelease(ctx, spec)
	}
	if err != nil {
		return err
	}
	pinned.Asked = asked
	if record.Generation.AnyNodeBooted() {
		pinned.Asked = record.Release.Asked
	}
	r.Report.Note(stepid.Release, "%s, from %s", pinned.Name, pinned.Image)
	return r.State.Update(func(record *state.Record) { record.Release = pinned })
}

func (r Release) fetchRelease(ctx context.Context, spec string) (state.Release, error) {
	resolved, recalled, err := r.Cache.ResolveOrRecall(ctx, spec)
	if err != nil {
		return state.Release{}, err
	}
	if recalled {
		r.Report.Note(stepid.Release, "the release site is out of reach, so this is the release that `upikit cache fill` fetched")
	}
	pinned := state.Release{Name: resolved.Name, Major: resolved.Major, Minor: resolved.Minor}
	downloads, shared := errgroup.WithContext(ctx)
	downloads.Go(func() (err error) {
		pinned.Installer, err = r.Cache.Installer(shared, resolved)
		return err
	})
	downloads.Go(func() (err error) {
		pinned.Client, err = r.Cache.Client(shared, resolved)
		return err
	})
	if err := downloads.Wait(); err != nil {
		return state.Release{}, err
	}
	version, err := InstallerVersion(ctx, pinned.Installer)
	pinned.Image = version.ReleaseImage
	return pinned, err
}

// InstallerVersion refuses a release for other machines than x86-64, which only the bootstrap node would find out.
func InstallerVersion(ctx context.Context, path string) (ignition.Version, error) {
	version, err := ignition.Installer{Path: path}.Version(ctx)
	if err == nil && !slices.Contains([]string{"amd64", "multi", "unknown", ""}, version.Architecture) {
		err = report.Errorf(report.KindConfig, "%s installs a release for %s machines, and the nodes are x86-64", path, version.Architecture).
			WithRemedy("Use an x86-64 release's installer, which has a build for arm64 hosts too. Without `installer` and `releaseURL`, upikit downloads it.")
	}
	return version, err
}

// adoptInstaller pins the user's own installer. It decides the release, whatever was asked.
func (r Release) adoptInstaller(ctx context.Context, path, asked string) (state.Release, error) {
	version, err := InstallerVersion(ctx, path)
	if err != nil {
		return state.Release{}, err
	}
	pinned := state.Release{Name: version.Version, Image: version.ReleaseImage, Installer: path, OwnInstaller: true}
	own, known := release.FromInstaller(version.Version, version.ReleaseImage)
	if exact, err := release.Parse(asked); err == nil && !known {
		own, known = exact, true
	} else if err == nil && exact.Name != own.Name {
		r.Report.Warn(warning.ReleaseMismatch, "the installer "+path+" installs "+own.Name+", not "+exact.Name, "Give either `installer` or `release`.")
	}
	if known {
		pinned.Name, pinned.Major, pinned.Minor = own.Name, own.Major, own.Minor
	}
	pinned.Client = r.clientIfAny(ctx, pinned.Name)
	return pinned, ctx.Err()
}

// clientIfAny fetches oc for a user's own installer. The install does not need it, and may be offline.
func (r Release) clientIfAny(ctx context.Context, name string) string {
	named, err := release.Parse(name)
	if err != nil {
		return ""
	}
	path, err := r.Cache.Client(ctx, named)
	if err != nil && ctx.Err() == nil {
		r.Report.Warn(warning.OCDownload, "oc could not be fetched: "+err.Error(), "`upikit oc` will use the oc on PATH.")
	}
	return path
}
