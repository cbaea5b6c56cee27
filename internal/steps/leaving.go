package steps

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

const drainLimit = 20 * time.Minute

// leaving is the step that removes the workers that the plan has dropped, and takes back those that it has again, if there
// are any. It comes after the wait for nodes, so that pods have somewhere to go.
func (w *World) leaving() []engine.Step {
	if record := w.State.Record(); len(record.Leaving)+len(record.Returning) == 0 {
		return nil
	}
	return []engine.Step{{
		ID: "remove-workers", Title: "Drain and remove workers", Needs: []string{"wait-nodes"}, Kind: report.KindUnsettled,
		Check: func(context.Context) engine.Result {
			var results []engine.Result
			for _, node := range w.State.Record().Leaving {
				results = append(results, engine.Pending("drain %s, and delete it with all on its disks", node.Name))
			}
			for _, name := range w.State.Record().Returning {
				results = append(results, engine.Pending("let %s take pods again", name))
			}
			return engine.Merge(results...)
		},
		Apply: w.acting(func(ctx context.Context, hypervisor *fleet.Fleet) error {
			if err := w.takeBack(ctx); err != nil {
				return err
			}
			for _, node := range w.State.Record().Leaving {
				err := w.wait(ctx, "remove-workers", drainLimit, func(ctx context.Context, client *kube.Client, progress kube.Progress) error {
					return w.retire(ctx, hypervisor, client, node, progress)
				})
				if err != nil {
					return err
				}
			}
			return w.forgetRetired(ctx)
		}),
	}}
}

func (w *World) takeBack(ctx context.Context) error {
	record := w.State.Record()
	client, err := w.api()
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

// retire powers the node off before it deletes the Node, which a running kubelet would make again.
func (w *World) retire(ctx context.Context, hypervisor *fleet.Fleet, client *kube.Client, node report.Node, progress kube.Progress) error {
	record := w.State.Record()
	if err := client.Drain(ctx, node.Hostname, progress); err != nil {
		return err
	}
	if node.External {
		w.warn(node.Name+" is drained, and is yours to switch off", "Wipe its disk too, or its kubelet will join again.")
	} else if err := hypervisor.DeleteDomain(ctx, record.Names().Domain(node.Name), owner(record)); err != nil {
		return err
	}
	if _, err := persist(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, client.DeleteNode(ctx, node.Hostname) }); err != nil {
		return err
	}
	// A new node of this name must find nothing of this one's. A snapshot holds only frozen layers, which stay.
	m := machine{Node: node, record: record}
	for _, volume := range m.volumeNames() {
		if record.Entered(state.KindVolume, volume) {
			if err := hypervisor.DeleteVolume(ctx, record.Libvirt.Pool, volume); err != nil {
				return err
			}
		}
	}
	return w.State.Update(func(r *state.Record) {
		for _, disk := range m.disks() {
			delete(r.Generation.Below, disk)
		}
		delete(r.Generation.Boots, node.Name)
		r.Leaving = slices.DeleteFunc(r.Leaving, func(n report.Node) bool { return n.Name == node.Name })
	})
}

func (w *World) forgetRetired(ctx context.Context) error {
	err := w.Sweep(ctx)
	if w.State.Record().Plan.NAT() {
		err = errors.Join(err, w.applyNetwork(ctx))
	}
	if !w.othersServe() {
		err = errors.Join(err, w.applyServices(ctx))
	}
	return errors.Join(err, w.applyResolver(ctx))
}
