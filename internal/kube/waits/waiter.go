package waits

import (
	"context"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
)

// The limits of the waits: openshift-install's own, added up, with a margin for home connections.
const (
	BootstrapLimit = 90 * time.Minute
	InstallLimit   = 90 * time.Minute
	NodesLimit     = 45 * time.Minute
	// RestartLimit is for the routes and operators of a cluster that was installed before.
	RestartLimit = 45 * time.Minute
)

// CheckLimit bounds a check's one request to the API.
const CheckLimit = 5 * time.Second

const rebuildAdvice = "run `upikit rebuild` for a new install"

// Services is what a wait needs of DNS and the load balancer, through which it reaches the API.
type Services interface {
	Reachable() bool
	KeepRunning(ctx context.Context, stepID engine.ID)
}

// Waiter waits for one cluster.
type Waiter struct {
	State    *state.Cluster
	Connect  func() (API, error)
	Services Services
	Report   engine.Reporter

	toldRequests sync.Map
}

// Wait runs a wait under its limit, and meanwhile keeps the services running and approves planned nodes' requests.
func (w *Waiter) Wait(ctx context.Context, stepID engine.ID, limit time.Duration, until func(context.Context, API, kube.Progress) error) error {
	client, err := w.Connect()
	if err != nil {
		return err
	}
	ctx, cancel := engine.WithLimit(ctx, limit)
	var meanwhile sync.WaitGroup
	defer meanwhile.Wait()
	defer cancel()
	meanwhile.Go(func() { w.Services.KeepRunning(ctx, stepID) })
	if record := w.State.Record(); !record.Settings.ManualCSR {
		meanwhile.Go(func() {
			if err := client.ApproveRequests(ctx, record.Plan, func(request csr.Request) { w.tellRequest(stepID, request) }); err != nil {
				w.Report.Warn(warning.CSRApproval, "requests are no longer approved: "+err.Error(), "Run `upikit csr watch` in another terminal.")
			}
		})
	} else if _, told := w.toldRequests.LoadOrStore("", true); !told {
		w.Report.Note(stepID, "csr is manual: approve each worker's two requests with `upikit csr approve`")
	}
	return until(ctx, client, w.Report.Waiting(stepID))
}

// tellRequest reports each verdict once, though each wait has its own watch.
func (w *Waiter) tellRequest(stepID engine.ID, request csr.Request) {
	if _, told := w.toldRequests.LoadOrStore(request.Name+" "+request.State, true); told {
		return
	}
	// A request that does not fit is the diagnosis's to report.
	if request.State == csr.StateApproved || request.Fits {
		w.Report.Note(stepID, "%s", request)
	}
}

// Retry repeats a read through API restarts, and gives its last error when ctx ends.
func Retry[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	for {
		value, err := read(ctx)
		if err == nil {
			return value, nil
		}
		select {
		case <-ctx.Done():
			return value, err
		case <-time.After(kube.RetryInterval):
		}
	}
}
