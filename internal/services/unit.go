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

// unitProvider runs `upikit serve` as a systemd unit.
type unitProvider struct{ Setup }

func (u unitProvider) check(ctx context.Context) engine.Result {
	return engine.Merge(u.checkProcess(ctx), u.checkUnit(ctx, u.unit()))
}

func (u unitProvider) apply(ctx context.Context) error {
	want, err := u.writeServiceFiles(ctx)
	if err != nil {
		return err
	}
	// Handle the services before the power unit. Both use the same copy of upikit, and the services are restarted
	// only if that copy is still outdated when they are checked.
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
	fault, err := unit.InstallReason(ctx)
	switch {
	case errors.Is(err, hostfile.ErrForeign):
		return engine.Conflict(err)
	case err != nil:
		return engine.Unknown(err)
	case !s.State.Record().WasCreated(state.KindUnit, unit.Path()):
		return engine.Pending("install the systemd unit %s, which runs a copy of upikit at %s", unit.Path(), unit.Program())
	case fault != "":
		return engine.Drifted("reinstall the systemd unit, because %s", fault)
	}
	active, err := unit.CheckActive(ctx)
	if err != nil {
		return engine.Unknown(err)
	}
	if !active {
		return engine.Drifted("start %s, which is not running", unit.Name())
	}
	return engine.Done()
}

func (s Setup) installUnit(ctx context.Context, unit systemd.Unit) error {
	return s.State.Track(func() error { return unit.Install(ctx) },
		s.hostObject(state.KindProgram, unit.Program()), s.hostObject(state.KindUnit, unit.Path()))
}

// runAsUnit installs, starts or reloads the unit as needed. It stops only a process that is outdated or stuck, and
// lets systemd restart one that has exited.
func (u unitProvider) runAsUnit(ctx context.Context, want control.Config) error {
	unit := u.unit()
	dir := u.dir()
	fault, err := unit.InstallReason(ctx)
	if err != nil {
		return err
	}
	installed := fault == "" && u.State.Record().WasCreated(state.KindUnit, unit.Path())
	if installed && unit.Active(ctx) && u.canReload(ctx, want) {
		return dir.Reload(ctx)
	}
	if _, err := net.InterfaceByName(want.Bridge); err != nil && want.Bridge != "" {
		return report.Errorf(report.KindHost, "the bridge %s is missing", want.Bridge).WithRemedy("Run `upikit up` to start the cluster's network.")
	}
	if !installed || dir.Running() {
		if err := unit.Stop(ctx); err != nil {
			return err
		}
		// Also stop a process that was started manually, because it has the directory's lock.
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

// startUnit starts the unit and waits until the services respond. It fails if they time out or keep exiting.
func (u unitProvider) startUnit(ctx context.Context) error {
	unit := u.unit()
	if err := unit.Start(ctx); err != nil {
		return err
	}
	restarts := unit.Restarts(ctx)
	deadline := time.Now().Add(unitStartTimeout)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if _, err := u.dir().Observe(ctx); err == nil {
			return nil
		}
		if time.Now().After(deadline) || unit.Restarts(ctx) > restarts+1 {
			return report.Errorf(report.KindHost, "%s failed to start:\n%s", unit.Name(), unit.JournalTail(ctx)).
				WithRemedy("Fix the error and run the command again. To see the full log, run `sudo journalctl -u %s`.", unit.Name())
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
