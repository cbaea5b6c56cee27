package steps

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func (w *World) waitBootstrap() engine.Step {
	return engine.Step{
		ID: "wait-bootstrap", Title: "Wait for the control plane to take over", Needs: []string{"bootstrap", "control-plane"}, Kind: report.KindBootstrap,
		Check: w.checkBootstrapped,
		Apply: func(ctx context.Context) error {
			err := w.wait(ctx, "wait-bootstrap", BootstrapLimit, func(ctx context.Context, client *kube.Client, progress kube.Progress) error {
				return client.WaitBootstrap(ctx, progress)
			})
			if err != nil {
				return err
			}
			return w.State.Update(func(r *state.Record) { r.Generation.BootstrapComplete = time.Now().UTC() })
		},
	}
}

func (w *World) checkBootstrapped(ctx context.Context) engine.Result {
	generation := w.State.Record().Generation
	switch {
	case !generation.BootstrapComplete.IsZero():
		return engine.Done()
	case expired(generation) && !w.bootstrappedUnseen(ctx):
		return engine.Conflict(report.Errorf(report.KindBootstrap, "the install's certificates, made at %s, lasted a day and ran out before bootstrap had finished", generation.Rendered.Local().Format(time.DateTime)).
			WithRemedy("Start again: %s.", newInstall))
	}
	return engine.Pending("wait until bootstrap reports completion and etcd has dropped it")
}

// bootstrappedUnseen asks the control plane once whether it has taken over.
func (w *World) bootstrappedUnseen(ctx context.Context) bool {
	client, err := w.api()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	return client.WaitBootstrap(ctx, nil) == nil
}
