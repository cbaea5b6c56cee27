package steps

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/report"
)

// The limits of the waits: openshift-install's own, added up, with a margin for home connections.
const (
	BootstrapLimit = 90 * time.Minute
	InstallLimit   = 90 * time.Minute
	NodesLimit     = 45 * time.Minute
	// RestartLimit is for the routes and operators of a cluster that was installed before.
	RestartLimit = 45 * time.Minute
)

// WithLimit applies a wait's limit unless the whole command has one.
func WithLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if _, limited := ctx.Deadline(); limited {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}

func (w *World) api() (*kube.Client, error) {
	kubeconfig, err := os.ReadFile(w.State.Current().Kubeconfig())
	if err != nil {
		return nil, err
	}
	return kube.Connect(kubeconfig, w.State.Record().Plan.Services)
}

// wait runs a wait under its limit, and meanwhile keeps the services running and approves planned nodes' requests.
func (w *World) wait(ctx context.Context, stepID string, limit time.Duration, until func(context.Context, *kube.Client, kube.Progress) error) error {
	client, err := w.api()
	if err != nil {
		return err
	}
	ctx, cancel := WithLimit(ctx, limit)
	var meanwhile sync.WaitGroup
	defer meanwhile.Wait()
	defer cancel()
	if !w.othersServe() {
		meanwhile.Go(func() { w.keepServices(ctx, stepID) })
	}
	if w.Lab.CSR != "manual" {
		approver := csr.ForPlan(client, w.State.Record().Plan)
		meanwhile.Go(func() {
			if err := approver.Watch(ctx, func(request csr.Request) { w.tellRequest(stepID, request) }); err != nil {
				w.warn("requests are no longer approved: "+err.Error(), "Run `upikit csr watch` in another terminal.")
			}
		})
	} else if _, told := w.toldRequests.LoadOrStore("", true); !told {
		w.note(stepID, "csr is manual: approve each worker's two requests with `upikit csr approve`")
	}
	return until(ctx, client, func(seen string) {
		w.Emit(report.Event{Type: report.EventWaiting, StepID: stepID, Message: seen})
	})
}

// tellRequest reports each verdict once, though each wait has its own watch.
func (w *World) tellRequest(stepID string, request csr.Request) {
	if _, told := w.toldRequests.LoadOrStore(request.Name+" "+request.State, true); told {
		return
	}
	// A request that does not fit is the diagnosis's to report.
	if request.State == csr.StateApproved || request.Fits {
		w.note(stepID, "%s", request)
	}
}

// keepServices starts the services again if they die during a wait. systemd, where it runs them, gets the first try.
func (w *World) keepServices(ctx context.Context, stepID string) {
	const grace = 4
	for missed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if missed++; w.serve().Running() {
			missed = 0
		}
		if missed != grace {
			continue
		}
		// The wait's end must not leave them half started.
		starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		err := w.applyServices(starting)
		cancel()
		if err != nil {
			w.warn("the services have stopped, and could not be started again: "+err.Error(), "Interrupt this and run `upikit up` again, which also repairs the network.")
		} else {
			w.note(stepID, "the services had stopped, and run again")
		}
	}
}
