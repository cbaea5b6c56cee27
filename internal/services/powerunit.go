package services

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
)

// powerUnit is the systemd unit that shuts the nodes down when the host shuts down, and optionally starts them at
// boot.
type powerUnit struct{ Setup }

func (p powerUnit) unit() systemd.Unit {
	return systemd.Unit{Owner: hostOwner(p.State.Record()), Job: systemd.Power, Dir: string(p.Store)}
}

// wanted reports whether the cluster needs the unit. It does not if it has no VMs, or if a student runs its
// services.
func (p powerUnit) wanted() bool {
	record := p.State.Record()
	return systemd.Booted() && record.Plan.Virtual() && (!record.StudentServes || !UserManaged(p.State))
}

func (p powerUnit) check(ctx context.Context) engine.Result {
	if !p.wanted() {
		return engine.Done()
	}
	return p.checkUnit(ctx, p.unit())
}

// apply installs and starts the unit. It never stops or restarts it, because that would shut the nodes down.
func (p powerUnit) apply(ctx context.Context) error {
	if !p.wanted() {
		return nil
	}
	unit := p.unit()
	fault, err := unit.InstallReason(ctx)
	if err == nil && (fault != "" || !p.State.Record().WasCreated(state.KindUnit, unit.Path())) {
		err = p.installUnit(ctx, unit)
	}
	if err != nil || unit.Active(ctx) {
		return err
	}
	if err := unit.Start(ctx); err != nil {
		return err
	}
	// The unit treats every start as a host boot. Wait for it to run while this command still has the cluster's
	// lock. Otherwise it could start the nodes after this command has finished.
	for deadline := time.Now().Add(unitStartTimeout); unit.Busy(ctx) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	return context.Cause(ctx)
}
