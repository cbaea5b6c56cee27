package waits

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Bootstrap is the task that waits for the control plane to take over.
type Bootstrap struct{ *Waiter }

// Check goes by the record, unless the certificates have run out.
func (b Bootstrap) Check(ctx context.Context) engine.Result {
	generation := b.State.Record().Generation
	switch {
	case !generation.BootstrapComplete.IsZero():
		return engine.Done()
	case generation.CertificatesExpired() && !b.TookOver(ctx):
		return engine.Conflict(report.Errorf(report.KindBootstrap, "the install's certificates, made at %s, lasted a day and ran out before bootstrap had finished", generation.Rendered.Local().Format(time.DateTime)).
			WithRemedy("Start again: %s.", rebuildAdvice))
	}
	return engine.Pending("wait until bootstrap reports completion and etcd has dropped it")
}

// Apply waits, and records the milestone.
func (b Bootstrap) Apply(ctx context.Context) error {
	err := b.Wait(ctx, stepid.WaitBootstrap, BootstrapLimit, func(ctx context.Context, client API, progress kube.Progress) error {
		return client.WaitBootstrap(ctx, progress)
	})
	if err != nil {
		return err
	}
	return b.State.Update(func(r *state.Record) { r.Generation.BootstrapComplete = time.Now().UTC() })
}
