package assets

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Manifests is the task that has the installer write the manifests, and adds the user's.
type Manifests struct {
	Sources
	// UseImageCache makes the cluster's image cache the first mirror of the release.
	UseImageCache bool
}

// FreshFor is how long configs may wait for their first boot. Their certificates last
// a day, and the cluster begins to rotate them after sixteen hours.
const FreshFor = 12 * time.Hour

// Inputs gives the installer's copy of the install-config, and digests of all that shapes the manifests.
func (m Manifests) Inputs() ([]byte, state.Inputs, error) {
	record := m.State.Record()
	key, err := OwnKey(m.State.Paths)
	if err != nil {
		return nil, state.Inputs{}, err
	}
	config, err := m.InstallerCopy(key)
	if record.Generation.AnyNodeBooted() && m.InstallDigest == record.Generation.Inputs.File {
		// The nodes were installed from this file. It needs no new copy, even if upikit would refuse it today.
		err = nil
	}
	manifests, manifestsErr := state.DigestFiles(m.Lab.Manifests...)
	return config, state.Inputs{
		File: m.InstallDigest, Copy: state.Digest(string(config)), Manifests: manifests,
		Release: state.Digest(record.Release.Name, record.Release.Image), Cache: m.UseImageCache,
	}, errors.Join(err, manifestsErr)
}

// InstallerCopy has no image cache, as the lessons have none.
func (m Manifests) InstallerCopy(sshKeys ...string) ([]byte, error) {
	return m.Install.ForInstaller(m.overrides(sshKeys...))
}

func (m Manifests) overrides(sshKeys ...string) installconfig.Overrides {
	planned := m.State.Record().Plan
	return installconfig.Overrides{MachineNetwork: planned.Subnet, ComputeReplicas: plan.InstallerReplicas(planned), SSHKeys: sshKeys}
}

// Check compares the manifests with the inputs that they were made from.
func (m Manifests) Check(context.Context) engine.Result {
	generation := m.State.Record().Generation
	if generation.Rendered.IsZero() {
		return engine.Pending("run `openshift-install create manifests`")
	}
	_, now, err := m.Inputs()
	if err != nil {
		return engine.Unknown(err)
	}
	then := generation.Inputs
	if generation.AnyNodeBooted() {
		// An untouched file counts as unchanged even if its copy differs, as it does with more workers.
		switch {
		case now.File != then.File && now.Copy != then.Copy:
			return tooLate(m.Install.Path + " has")
		case now.Manifests != then.Manifests:
			return tooLate("the manifests in lab.yaml have")
		case now.Cache && !then.Cache:
			m.Report.Warn(warning.CacheOff, "the image cache stays off, since the nodes were installed without it", "To use it, "+rebuildAdvice+".")
		}
		return engine.Done()
	}
	present, err := state.Exists(m.State.Current().Manifests())
	switch {
	case err != nil:
		return engine.Unknown(err)
	case !present:
		return engine.Drifted("the manifests are gone")
	case now.Copy != then.Copy || now.Manifests != then.Manifests || now.Release != then.Release || now.Cache != then.Cache:
		return engine.Drifted("the inputs have changed, and no node has booted yet")
	case time.Since(generation.Rendered) > FreshFor:
		return engine.Drifted("the certificates are over 12 hours old, and no node has booted yet")
	}
	return engine.Done()
}

func tooLate(what string) engine.Result {
	return engine.Conflict(report.Errorf(report.KindConfig, "%s changed since the nodes booted, and only an install reads that", what).
		WithRemedy("Undo the change to keep this cluster, or %s.", rebuildAdvice))
}

// Apply always starts a new directory: in an old one the installer would reuse its certificates.
func (m Manifests) Apply(ctx context.Context) error {
	if err := EnsureOwnKey(m.State.Paths); err != nil {
		return err
	}
	config, inputs, err := m.Inputs()
	if err != nil {
		return err
	}
	extra, err := ignition.ReadManifests(ctx, m.Lab.Manifests, m.MaxSpec())
	if err != nil {
		return err
	}
	old := m.State.Record().Generation
	next := state.Generation{Number: old.Number, Rendered: time.Now().UTC(), Inputs: inputs}
	if inputs.Cache {
		if config, next.Cache, err = m.cachedCopy(ctx); err != nil {
			return err
		}
	}
	if !old.Rendered.IsZero() {
		next.Number++
	}
	paths := m.State.Generation(next.Number)
	if err := os.RemoveAll(string(paths)); err != nil {
		return err
	}
	err = state.BuildDir(paths.Manifests(), func(dir string) error {
		if err := m.installer(stepid.Manifests).CreateManifests(ctx, dir, config, extra); err != nil {
			return err
		}
		return m.keepEdits(m.State.Generation(old.Number), paths, dir)
	})
	if err != nil {
		return err
	}
	if err := m.State.Update(func(r *state.Record) { r.Generation = next }); err != nil || next.Number == old.Number {
		return err
	}
	return os.RemoveAll(string(m.State.Generation(old.Number)))
}
