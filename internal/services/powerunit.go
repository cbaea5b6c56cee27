package services

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
)

// powerUnit shuts the nodes down with the host, and may start them with it.
type powerUnit struct{ Setup }

func (p powerUnit) unit() systemd.Unit {
	return systemd.Unit{Owner: hostOwner(p.State.Record()), Job: systemd.Power, Dir: string(p.Store)}
}

// wanted leaves out a cluster with no machine of upikit's, and one whose services a student started.
func (p powerUnit) wanted() bool {
	record := p.State.Record()
	return systemd.Booted() && record.Plan.Virtual() && (!record.StudentServes || !OthersServe(p.State))
}

func (p powerUnit) check(ctx context.Context) engine.Result {
	if !p.wanted() {
		return engine.Done()
	}
	return p.checkUnit(ctx, p.unit())
}

// apply never stops or restarts the unit, which would shut the nodes down.
func (p powerUnit) apply(ctx context.Context) error {
	if !p.wanted() {
		return nil
	}
	unit := p.unit()
	fault, err := unit.Fault(ctx)
	if err == nil && (fault != "" || !p.State.Record().Made(state.KindUnit, unit.Path())) {
		err = p.installUnit(ctx, unit)
	}
	if err != nil || unit.Active(ctx) {
		return err
	}
	if err := unit.Start(ctx); err != nil {
		return err
	}
	// The unit takes its start for a boot. It must meet this command's lock, or it could start the nodes afterwards.
	for deadline := time.Now().Add(unitStartTimeout); unit.Busy(ctx) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	return context.Cause(ctx)
}
