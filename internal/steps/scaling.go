package steps

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/shell"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
)

const drainLimit = 20 * time.Minute

// refreshWorkerConfig takes the cluster's own pointer config for a worker that is added later. The
// installer's lasts as long as its CA, so it still serves where the cluster cannot be asked.
func (w *World) refreshWorkerConfig(ctx context.Context) error {
	record := w.State.Record()
	generation := record.Generation
	// A node that is on its way in has pinned the old one's hash.
	joining := func(node report.Node) bool { return generation.Boots[node.Name].At.After(generation.NodesComplete) }
	if generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.WithRole(report.RoleWorker), joining) {
		return nil
	}
	client, err := w.api()
	if err != nil {
		return err
	}
	// A stopped cluster is not waited for, but one whose API is restarting is.
	patience := lookLimit
	if w.serve().Running() || w.othersServe() {
		patience = time.Minute
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	config, err := persist(asking, client.WorkerConfig)
	if config == nil && err == nil {
		return nil
	}
	if err != nil {
		w.note("ignition", "new workers get the worker config that the install made, since the cluster's own could not be read: %v", err)
		return ctx.Err()
	}
	path := w.State.Current().RoleConfig(string(report.RoleWorker))
	if stored, _ := os.ReadFile(path); bytes.Equal(stored, config) {
		return nil
	}
	return state.WriteFile(path, config, 0o600)
}

// leaving is the step that removes the workers that the plan has dropped, and takes back those that it has again, if there
// are any. It comes after the wait for nodes, so that pods have somewhere to go.
func (w *World) leaving() []step.Step {
	if record := w.State.Record(); len(record.Leaving)+len(record.Returning) == 0 {
		return nil
	}
	return []step.Step{{
		ID: "remove-workers", Title: "Drain and remove workers", Needs: []string{"wait-nodes"}, Kind: report.KindUnsettled,
		Check: func(context.Context) step.Result {
			var results []step.Result
			for _, node := range w.State.Record().Leaving {
				results = append(results, step.Pending("drain %s, and delete it with all on its disks", node.Name))
			}
			for _, name := range w.State.Record().Returning {
				results = append(results, step.Pending("let %s take pods again", name))
			}
			return step.Merge(results...)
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
	} else if err := hypervisor.DeleteDomain(ctx, record.Domain(node.Name), owner(record)); err != nil {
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

func (t tutor) teachLeaving(context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why:     "A drain moves a node's pods elsewhere, within their disruption budgets. The machine goes before its Node, which a running kubelet would make again.",
		Actions: []report.Action{t.signIn()},
	}
	for _, node := range t.record.Leaving {
		lesson.Actions = append(lesson.Actions, act("Remove "+node.Name+".", slices.Concat(
			[]string{shell.Sprintf("oc adm drain %s --ignore-daemonsets --delete-emptydir-data --force", node.Hostname)},
			t.deleteByHand(machine{Node: node, record: t.record}), []string{shell.Sprintf("oc delete node %s", node.Hostname)})...))
	}
	review := func(ctx context.Context) (missing []string, _ error) {
		for _, member := range t.members(ctx) {
			if slices.ContainsFunc(t.record.Leaving, func(n report.Node) bool { return n.Hostname == member.Name }) {
				missing = append(missing, member.Name+" is still a Node")
			}
		}
		return missing, nil
	}
	return Tutorial{Lesson: lesson, Review: review}, nil
}
