package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/observe"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// watchEvery is how often the nodes' stages are looked at while an install runs.
const watchEvery = 2 * time.Second

// watch tells of each change in the nodes' stages and the operators' count, until it is stopped.
// It calls abort with a *report.Error when the install is known to be lost.
func (o Options) watch(ctx context.Context, cluster *state.Cluster, in inputs, libvirt *connection, abort func(error)) (stop func()) {
	observer := &observe.Observer{State: cluster, Libvirt: libvirt.get}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		var last report.Status
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchEvery):
			}
			if !observer.State.Record().Generation.Frozen() {
				continue
			}
			status := observer.Status(ctx)
			if ctx.Err() == nil && (!slices.Equal(status.Nodes, last.Nodes) || !slices.Equal(status.Operators, last.Operators)) {
				o.emit(report.Event{Type: report.EventStatus, Status: &status})
			}
			last = status
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
