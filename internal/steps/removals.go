package steps

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// bootstrapRemoval removes the bootstrap node from the services, and then deletes it.
type bootstrapRemoval struct{ Runtime }

func (b bootstrapRemoval) Check(ctx context.Context) engine.Result {
	domains, files, err := b.Remover.RemainingObjects(ctx, layout.BootstrapNode)
	if err != nil {
		return engine.Unknown(err)
	}
	// An external bootstrap node has no domain, so only the services show that it is still in use.
	if len(domains)+len(files) > 0 || b.Services.UsesBootstrap() || b.State.Record().Generation.BootstrapComplete.IsZero() {
		return engine.Pending("remove the bootstrap node from the load balancer, then delete it")
	}
	return engine.Done()
}

func (b bootstrapRemoval) Apply(ctx context.Context) error {
	if err := b.Services.RemoveBootstrap(ctx); err != nil {
		return err
	}
	node, _ := b.State.Record().Plan.Node(layout.BootstrapNode)
	if node.External {
		b.Report.Note(stepid.RemoveBootstrap,
			"the bootstrap machine is no longer needed; power it off and erase its disk, which contains the cluster's keys")
	}
	return b.Remover.RemoveNode(ctx, node, func(*state.Record) {})
}

const drainLimit = 20 * time.Minute

// workerRemoval removes the workers that are no longer in the plan, and uncordons those that were added back.
type workerRemoval struct{ Runtime }

func (w workerRemoval) Check(context.Context) engine.Result {
	record := w.State.Record()
	var results []engine.Result
	for _, node := range record.Leaving {
		results = append(results, engine.Pending("drain %s, then delete it and all data on its disks", node.Name))
	}
	for _, name := range record.Returning {
		results = append(results, engine.Pending("uncordon %s so that it can run pods again", name))
	}
	return engine.Merge(results...)
}

func (w workerRemoval) Apply(ctx context.Context) error {
	if err := w.uncordonReturning(ctx); err != nil {
		return err
	}
	for _, node := range w.State.Record().Leaving {
		err := w.Waiter.Wait(ctx, stepid.RemoveWorkers, drainLimit, func(ctx context.Context, client waits.API, progress kube.Progress) error {
			return w.remove(ctx, client, node, progress)
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(w.Disks.Sweep(ctx), w.network().Apply(ctx), w.Services.Reload(ctx), w.hostNames.Apply(ctx))
}

func (w workerRemoval) uncordonReturning(ctx context.Context) error {
	record := w.State.Record()
	client, err := w.Waiter.Connect()
	for _, name := range record.Returning {
		if node, planned := record.Plan.Node(name); planned && err == nil {
			err = client.Uncordon(ctx, node.Hostname)
		}
	}
	if err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) { r.Returning = nil })
}

// remove drains and deletes a worker. It powers the VM off before it deletes the Node object, because a running kubelet
// would create that object again.
func (w workerRemoval) remove(ctx context.Context, client waits.API, node report.Node, progress kube.Progress) error {
	if err := client.Drain(ctx, node.Hostname, progress); err != nil {
		return err
	}
	if node.External {
		w.Report.Warn(warning.ExternalNodeRemoved, node.Name+" is drained, but upikit cannot power off an external machine",
			"Power it off and erase its disk. Otherwise its kubelet will join the cluster again.")
	}
	powerOff := machine.Shutdown{Fleet: w.Fleet, Force: true, Selects: func(name string) bool { return name == node.Name }}
	if err := powerOff.Apply(ctx); err != nil {
		return err
	}
	deleteNode := func(ctx context.Context) (struct{}, error) { return struct{}{}, client.DeleteNode(ctx, node.Hostname) }
	if _, err := waits.Retry(ctx, deleteNode); err != nil {
		return err
	}
	return w.Remover.RemoveNode(ctx, node, func(r *state.Record) {
		delete(r.Generation.Boots, node.Name)
		r.Leaving = slices.DeleteFunc(r.Leaving, func(n report.Node) bool { return n.Name == node.Name })
	})
}
