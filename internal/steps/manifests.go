package steps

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
	"github.com/upikit/upikit/report"
)

// freshFor is how long configs may wait for their first boot. Their certificates last
// a day, and the cluster begins to rotate them after sixteen hours.
const freshFor = 12 * time.Hour

const newInstall = "run `upikit rebuild` for a new install"

func (w *World) manifests() engine.Step {
	return engine.Step{
		ID: "manifests", Title: "Have the installer write the manifests", Needs: []string{"release"}, Kind: report.KindOther,
		Check: w.checkManifests, Apply: w.applyManifests,
	}
}

// inputs gives the installer's copy of the install-config, and digests of all that shapes the manifests.
func (w *World) inputs() ([]byte, state.Inputs, error) {
	record := w.State.Record()
	key, err := w.ownKey()
	if err != nil {
		return nil, state.Inputs{}, err
	}
	config, err := w.installerCopy(key)
	file, fileErr := digestFile(w.Install.Path)
	if record.Generation.Frozen() && file == record.Generation.Inputs.File {
		// The nodes were installed from this file. It needs no new copy, even if upikit would refuse it today.
		err = nil
	}
	manifests, manifestsErr := digestFiles(w.Lab.Manifests...)
	return config, state.Inputs{
		File: file, Copy: digest(string(config)), Manifests: manifests,
		Release: digest(record.Release.Name, record.Release.Image), Cache: w.wantsCache(),
	}, errors.Join(err, fileErr, manifestsErr)
}

// installerCopy has no image cache, as the lessons have none.
func (w *World) installerCopy(sshKeys ...string) ([]byte, error) {
	return w.Install.ForInstaller(w.overrides(sshKeys...))
}

func (w *World) overrides(sshKeys ...string) installconfig.Overrides {
	planned := w.State.Record().Plan
	return installconfig.Overrides{MachineNetwork: planned.Subnet, ComputeReplicas: plan.InstallerReplicas(planned), SSHKeys: sshKeys}
}

func (w *World) checkManifests(context.Context) engine.Result {
	generation := w.State.Record().Generation
	if generation.Rendered.IsZero() {
		return engine.Pending("run `openshift-install create manifests`")
	}
	_, now, err := w.inputs()
	if err != nil {
		return engine.Unknown(err)
	}
	then := generation.Inputs
	if generation.Frozen() {
		// An untouched file counts as unchanged even if its copy differs, as it does with more workers.
		switch {
		case now.File != then.File && now.Copy != then.Copy:
			return tooLate(w.Install.Path + " has")
		case now.Manifests != then.Manifests:
			return tooLate("the manifests in lab.yaml have")
		case now.Cache && !then.Cache:
			w.warn("the image cache stays off, since the nodes were installed without it", "To use it, "+newInstall+".")
		}
		return engine.Done()
	}
	present, err := exists(w.State.Current().Manifests())
	switch {
	case err != nil:
		return engine.Unknown(err)
	case !present:
		return engine.Drifted("the manifests are gone")
	case now.Copy != then.Copy || now.Manifests != then.Manifests || now.Release != then.Release || now.Cache != then.Cache:
		return engine.Drifted("the inputs have changed, and no node has booted yet")
	case time.Since(generation.Rendered) > freshFor:
		return engine.Drifted("the certificates are over 12 hours old, and no node has booted yet")
	}
	return engine.Done()
}

func tooLate(what string) engine.Result {
	return engine.Conflict(report.Errorf(report.KindConfig, "%s changed since the nodes booted, and only an install reads that", what).
		WithRemedy("Undo the change to keep this cluster, or %s.", newInstall))
}

// applyManifests always starts a new directory: in an old one the installer would reuse its certificates.
func (w *World) applyManifests(ctx context.Context) error {
	if err := w.ensureOwnKey(); err != nil {
		return err
	}
	config, inputs, err := w.inputs()
	if err != nil {
		return err
	}
	extra, err := ignition.ReadManifests(ctx, w.Lab.Manifests, w.maxSpec())
	if err != nil {
		return err
	}
	old := w.State.Record().Generation
	next := state.Generation{Number: old.Number, Rendered: time.Now().UTC(), Inputs: inputs}
	if inputs.Cache {
		if config, next.Cache, err = w.cachedCopy(ctx); err != nil {
			return err
		}
	}
	if !old.Rendered.IsZero() {
		next.Number++
	}
	paths := w.State.Generation(next.Number)
	if err := os.RemoveAll(string(paths)); err != nil {
		return err
	}
	err = state.BuildDir(paths.Manifests(), func(dir string) error {
		if err := w.installer("manifests").CreateManifests(ctx, dir, config, extra); err != nil {
			return err
		}
		return w.keepEdits(w.State.Generation(old.Number), paths, dir)
	})
	if err != nil {
		return err
	}
	if err := w.State.Update(func(r *state.Record) { r.Generation = next }); err != nil || next.Number == old.Number {
		return err
	}
	return os.RemoveAll(string(w.State.Generation(old.Number)))
}
