package steps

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

func (w *World) hostOwner() hostfile.Owner {
	record := w.State.Record()
	return hostfile.Owner{Cluster: record.Plan.Cluster, ID: record.ID}
}

func (w *World) hostObject(kind state.Kind, name string) state.Object {
	return state.Object{Host: w.State.Record().Libvirt.URI, Kind: kind, Name: name}
}

func (w *World) unit() systemd.Unit {
	unit := systemd.Unit{Owner: w.hostOwner(), Dir: w.State.Serve()}
	if cache := w.cacheConfig(); cache != nil {
		unit.ImageStore = imagecache.Dir(cache.Dir)
	}
	return unit
}

func (w *World) checkUnit(ctx context.Context, unit systemd.Unit) engine.Result {
	fault, err := unit.Fault(ctx)
	switch {
	case errors.Is(err, hostfile.ErrForeign):
		return engine.Conflict(err)
	case err != nil:
		return engine.Unknown(err)
	case !w.State.Record().Made(state.KindUnit, unit.Path()):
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

// runAsUnit leaves a process that has died to systemd, and stops only one that is wrong or stuck.
func (w *World) runAsUnit(ctx context.Context, want control.Config) error {
	unit, dir := w.unit(), w.serve()
	fault, err := unit.Fault(ctx)
	if err != nil {
		return err
	}
	installed := fault == "" && w.State.Record().Made(state.KindUnit, unit.Path())
	if installed && unit.Active(ctx) && w.reloadable(ctx, want) {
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
		if err := w.installUnit(ctx, unit); err != nil {
			return err
		}
	}
	if err := w.startUnit(ctx); err != nil {
		return err
	}
	// systemd may have started it just before the config was written.
	return dir.Reload(ctx)
}

func (w *World) installUnit(ctx context.Context, unit systemd.Unit) error {
	return w.making(func() error { return unit.Install(ctx) },
		w.hostObject(state.KindProgram, unit.Program()), w.hostObject(state.KindUnit, unit.Path()))
}

// startUnit returns once the services answer, or keep ending.
func (w *World) startUnit(ctx context.Context) error {
	unit := w.unit()
	if err := unit.Start(ctx); err != nil {
		return err
	}
	restarts, deadline := unit.Restarts(ctx), time.Now().Add(unitStartTimeout)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if _, err := w.serve().Observe(ctx); err == nil {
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
