package services

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/upikit/upikit/internal/host/hostfile"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

const unitStartTimeout = time.Minute

// unitProvider has systemd run `upikit serve`.
type unitProvider struct{ Setup }

func (u unitProvider) check(ctx context.Context) engine.Result {
	return engine.Merge(u.checkProcess(ctx), u.checkUnit(ctx, u.unit()))
}

func (u unitProvider) apply(ctx context.Context) error {
	want, err := u.prepare(ctx)
	if err != nil {
		return err
	}
	// The services go first: they must see that the shared copy of upikit is old, to restart on the new one.
	if err := u.runAsUnit(ctx, want); err != nil {
		return err
	}
	return powerUnit(u).apply(ctx)
}

func (s Setup) unit() systemd.Unit {
	unit := systemd.Unit{Owner: hostOwner(s.State.Record()), Dir: s.State.Serve()}
	if cache := s.Cache.config(s.State); cache != nil {
		unit.ImageStore = imagecache.Dir(cache.Dir)
	}
	return unit
}

func (s Setup) checkUnit(ctx context.Context, unit systemd.Unit) engine.Result {
	fault, err := unit.Fault(ctx)
	switch {
	case errors.Is(err, hostfile.ErrForeign):
		return engine.Conflict(err)
	case err != nil:
		return engine.Unknown(err)
	case !s.State.Record().Made(state.KindUnit, unit.Path()):
		return engine.Pending("install the unit %s, which runs the copy %s", unit.Path(), unit.Program())
	case fault != "":
		return engine.Drifted("%s", fault)
	}
	active, err := unit.CheckActive(ctx)
	if err != nil {
		return engine.Unknown(err)
	}
	if !active {
		return engine.Drifted("%s is not running", unit.Name())
	}
	return engine.Done()
}

func (s Setup) installUnit(ctx context.Context, unit systemd.Unit) error {
	return s.State.Track(func() error { return unit.Install(ctx) },
		s.hostObject(state.KindProgram, unit.Program()), s.hostObject(state.KindUnit, unit.Path()))
}

// runAsUnit leaves a process that has died to systemd, and stops only one that is wrong or stuck.
func (u unitProvider) runAsUnit(ctx context.Context, want control.Config) error {
	unit, dir := u.unit(), u.dir()
	fault, err := unit.Fault(ctx)
	if err != nil {
		return err
	}
	installed := fault == "" && u.State.Record().Made(state.KindUnit, unit.Path())
	if installed && unit.Active(ctx) && u.reloadable(ctx, want) {
		return dir.Reload(ctx)
	}
	if _, err := net.InterfaceByName(want.Bridge); err != nil && want.Bridge != "" {
		return report.Errorf(report.KindHost, "the bridge %s is gone", want.Bridge).WithRemedy("Run `upikit up`, which starts the cluster's network.")
	}
	if !installed || dir.Running() {
		if err := unit.Stop(ctx); err != nil {
			return err
		}
		// A process that was started by hand holds the directory too.
		if err := dir.Stop(ctx); err != nil {
			return err
		}
	}
	if !installed {
		if err := u.installUnit(ctx, unit); err != nil {
			return err
		}
	}
	if err := u.startUnit(ctx); err != nil {
		return err
	}
	// systemd may have started it just before the config was written.
	return dir.Reload(ctx)
}

// startUnit returns once the services answer, or keep ending.
func (u unitProvider) startUnit(ctx context.Context) error {
	unit := u.unit()
	if err := unit.Start(ctx); err != nil {
		return err
	}
	restarts, deadline := unit.Restarts(ctx), time.Now().Add(unitStartTimeout)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if _, err := u.dir().Observe(ctx); err == nil {
			return nil
		}
		if time.Now().After(deadline) || unit.Restarts(ctx) > restarts+1 {
			return report.Errorf(report.KindHost, "%s does not come up:\n%s", unit.Name(), unit.LastWords(ctx)).
				WithRemedy("Fix that and run the command again. `sudo journalctl -u %s` has the whole log.", unit.Name())
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
