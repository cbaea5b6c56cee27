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
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Release is the task that pins the release and fetches its openshift-install and oc.
type Release struct{ Sources }

// PinSatisfies reports whether the pinned release still satisfies the requested one. A channel such as "stable" is resolved
// only once.
func PinSatisfies(pinned state.Release, asked string) bool {
	exact, err := release.Parse(asked)
	namesPinned := err == nil && exact.Name == pinned.Name
	return pinned.Name != "" && (asked == pinned.Asked || asked == "" || namesPinned)
}

// Check returns the result of PinState. It also warns if the channel was changed after the nodes booted.
func (r Release) Check(context.Context) engine.Result {
	record := r.State.Record()
	running := record.Running()
	asked := r.Lab.Release
	if record.Generation.AnyNodeBooted() && isDifferentChannel(record.Release, asked) && isDifferentChannel(running, asked) {
		remedy := "Set the release back to " + running.Name + ", or " + rebuildAdvice + "."
		if mayBeNewer(running, asked) {
			remedy = shell.Sprintf("To upgrade the cluster, run `upikit upgrade --to %s`. ", asked) + remedy
		}
		r.Report.Warn(warning.ReleaseKept, "ignoring the release channel "+asked+", because the nodes already booted with "+running.Name, remedy)
	}
	return r.PinState()
}

// isDifferentChannel reports whether asked is a channel other than the one that the pinned release came from.
func isDifferentChannel(pinned state.Release, asked string) bool {
	channel := func(name string) string {
		return cmp.Or(strings.ToLower(strings.Join(strings.Fields(name), "")), "stable")
	}
	current, _ := release.Parse(pinned.Name)
	if series, ok := release.ParseSeries(asked); ok && series.Contains(current) {
		return false
	}
	_, parseErr := release.Parse(asked)
	return asked != "" && parseErr != nil && channel(asked) != channel(pinned.Asked)
}

// PinState compares the pinned release with the requested one.
func (r Release) PinState() engine.Result {
	record := r.State.Record()
	pinned := record.Release
	asked := r.Lab.Release
	installer := r.Lab.Installer
	exact, parseErr := release.Parse(asked)
	installerChanged := pinned.OwnInstaller != (installer != "") || (pinned.OwnInstaller && installer != pinned.Installer)
	switch {
	case pinned.Name == "" && installer != "":
		return engine.Pending("use the installer %s", installer)
	case pinned.Name == "":
		return engine.Pending("fetch the %s release", cmp.Or(asked, "stable"))
	case record.Generation.AnyNodeBooted() && parseErr == nil && !Accepts(record, asked):
		return engine.Conflict(releaseConflict(record, exact))
	case !record.Generation.AnyNodeBooted() && (!PinSatisfies(pinned, asked) || installerChanged):
		return engine.Drifted("fetch the release again, because the requested release or installer has changed")
	case !record.Generation.AnyNodeBooted() && pinned.Installer == "" && pinned.Image != "":
		return engine.Pending("fetch the release %s, to which the cluster was upgraded", pinned.Name)
	}
	if err := checkSupportsPlan(pinned, record.Plan); err != nil {
		return engine.Conflict(err)
	}
	for _, program := range []string{pinned.Installer, pinned.Client} {
		// The user's own installer is not needed after the nodes have booted.
		noLongerNeeded := program == pinned.Installer && pinned.OwnInstaller && record.Generation.AnyNodeBooted()
		if _, err := os.Stat(program); err != nil && program != "" && !noLongerNeeded {
			return engine.Drifted("fetch the release again, because %s is missing", program)
		}
	}
	return engine.Done()
}

// Apply resolves and pins the release, fetches its programs, and verifies its signature.
func (r Release) Apply(ctx context.Context) error {
	record := r.State.Record()
	asked := r.Lab.Release
	installer := r.Lab.Installer
	spec := asked
	pinStillApplies := PinSatisfies(record.Release, asked) && !record.Release.OwnInstaller && installer == ""
	if record.Generation.AnyNodeBooted() || pinStillApplies {
		spec = record.Release.Name
	}
	var pinned state.Release
	var err error
	switch {
	case record.Generation.AnyNodeBooted() && record.Release.OwnInstaller:
		pinned = record.Release
		pinned.Client = r.tryFetchClient(ctx, pinned.Name)
	case installer != "" && !record.Generation.AnyNodeBooted():
		pinned, err = r.pinOwnInstaller(ctx, installer, asked)
	default:
		pinned, err = r.fetchRelease(ctx, spec)
	}
	if err != nil {
		return err
	}
	if err := r.verify(ctx, pinned); err != nil {
		return err
	}
	pinned.Asked = asked
	if record.Generation.AnyNodeBooted() {
		pinned.Asked = record.Release.Asked
	}
	r.Report.Note(stepid.Release, "using %s (release image %s)", pinned.Name, pinned.Image)
	return r.State.Update(func(record *state.Record) { record.Release = pinned })
}

func (r Release) fetchRelease(ctx context.Context, spec string) (state.Release, error) {
	resolved, recalled, err := r.Cache.ResolveOrRecall(ctx, spec)
	if err != nil {
		return state.Release{}, err
	}
	if recalled {
		r.Report.Note(stepid.Release, "could not get the latest release from the release site, so using the release that `upikit cache fill` downloaded")
	}
	pinned := state.Release{Name: resolved.Name, Major: resolved.Major, Minor: resolved.Minor}
	if err := checkSupportsPlan(pinned, r.State.Record().Plan); err != nil {
		return state.Release{}, err
	}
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

// checkSupportsPlan rejects a release that is known to be too old for an install in place.
func checkSupportsPlan(pinned state.Release, plan report.Plan) error {
	version := release.Release{Major: pinned.Major, Minor: pinned.Minor}
	if !plan.InPlace() || version.InstallsInPlace() {
		return nil
	}
	return report.Errorf(report.KindConfig, "`boot: in-place` requires release 4.19 or later, but the release is %s", pinned.Name).
		WithRemedy("Use a newer release, or remove `boot: in-place` from lab.yaml to install with a bootstrap node.")
}

// InstallerVersion returns an installer's version. It rejects a release for any architecture other than x86-64, which
// would otherwise fail much later, on the bootstrap node.
func InstallerVersion(ctx context.Context, path string) (ignition.Version, error) {
	version, err := ignition.Installer{Path: path}.Version(ctx)
	if err == nil && !slices.Contains([]string{"amd64", "multi", "unknown", ""}, version.Architecture) {
		err = report.Errorf(report.KindConfig, "%s installs a release for the %s architecture, but the nodes are x86-64", path, version.Architecture).
			WithRemedy("Use the installer of an x86-64 release, which is also available for arm64 hosts. " +
				"To let upikit download it, remove `installer` and `releaseURL` from lab.yaml.")
	}
	return version, err
}

// pinOwnInstaller pins the user's own installer. The installer determines the release, even if another was requested.
func (r Release) pinOwnInstaller(ctx context.Context, path, asked string) (state.Release, error) {
	version, err := InstallerVersion(ctx, path)
	if err != nil {
		return state.Release{}, err
	}
	pinned := state.Release{Name: version.Version, Image: version.ReleaseImage, Installer: path, OwnInstaller: true}
	own, known := release.FromInstaller(version.Version, version.ReleaseImage)
	if exact, err := release.Parse(asked); err == nil && !known {
		own = exact
		known = true
	} else if err == nil && exact.Name != own.Name {
		r.Report.Warn(warning.ReleaseMismatch, "the installer "+path+" installs "+own.Name+", not "+exact.Name,
			"Set either `installer` or `release`, but not both.")
	}
	if known {
		pinned.Name = own.Name
		pinned.Major = own.Major
		pinned.Minor = own.Minor
	}
	if err := checkSupportsPlan(pinned, r.State.Record().Plan); err != nil {
		return state.Release{}, err
	}
	pinned.Client = r.tryFetchClient(ctx, pinned.Name)
	return pinned, ctx.Err()
}

// tryFetchClient downloads oc for the user's own installer, and returns its path. A failure is only a warning, because
// the install does not need oc and the host may be offline.
func (r Release) tryFetchClient(ctx context.Context, name string) string {
	named, err := release.Parse(name)
	if err != nil {
		return ""
	}
	path, err := r.Cache.Client(ctx, named)
	if err != nil && ctx.Err() == nil {
		r.Report.Warn(warning.OCDownload, "could not download oc: "+err.Error(), "Make sure that oc is on PATH. `upikit oc` will use that copy instead.")
	}
	return path
}
