package steps

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
)

func (w *World) powerUnit() systemd.Unit {
	return systemd.Unit{Owner: w.hostOwner(), Job: systemd.Power, Dir: string(w.Store)}
}

// wantsPowerUnit leaves out a cluster with no machine of upikit's, and one whose services a student started.
func (w *World) wantsPowerUnit() bool {
	record := w.State.Record()
	return systemd.Booted() && record.Plan.Virtual() && (!record.StudentServes || !w.othersServe())
}

func (w *World) checkPowerUnit(ctx context.Context) engine.Result {
	if !w.wantsPowerUnit() {
		return engine.Done()
	}
	return w.checkUnit(ctx, w.powerUnit())
}

// applyPowerUnit never stops or restarts the unit, which would shut the nodes down.
func (w *World) applyPowerUnit(ctx context.Context) error {
	if !w.wantsPowerUnit() {
		return nil
	}
	unit := w.powerUnit()
	fault, err := unit.Fault(ctx)
	if err == nil && (fault != "" || !w.State.Record().Made(state.KindUnit, unit.Path())) {
		err = w.installUnit(ctx, unit)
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
