package steps

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
)

func (w *World) waitBootstrap() step.Step {
	return step.Step{
		ID: "wait-bootstrap", Title: "Wait for the control plane to take over", Needs: []string{"bootstrap", "control-plane"}, Kind: report.KindBootstrap,
		Check: func(context.Context) step.Result {
			if w.State.Record().Generation.BootstrapComplete.IsZero() {
				return step.Pending("wait until bootstrap reports completion and etcd has dropped it")
			}
			return step.Done()
		},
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
