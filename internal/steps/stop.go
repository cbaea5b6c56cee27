package steps

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// StopMachines lists the steps that shut the nodes down, or with force cut their power. Nothing is drained:
// with every node cordoned the last router could not be evicted. They write no state.
func (r Runtime) StopMachines(force bool) []engine.Step {
	deadline := sync.OnceValue(func() time.Time { return time.Now().Add(machine.ShutdownLimit) })
	workers := machine.Shutdown{Fleet: r.Fleet, Force: force, Selects: func(name string) bool {
		node, _ := r.State.Record().Present().Node(name)
		return node.Role == report.RoleWorker
	}}
	all := machine.Shutdown{Fleet: r.Fleet, Force: force, Selects: func(string) bool { return true }}

	// A stuck worker or a host that is away must not keep the other nodes running.
	// The second step takes up what the first has left, and reports it.
	stopWorkers := funcs{
		check: func(ctx context.Context) engine.Result {
			result := workers.Check(ctx)
			if result.State == report.StepUnknown && ctx.Err() == nil {
				return engine.Done()
			}
			return result
		},
		apply: func(ctx context.Context) error {
			half, cancel := context.WithDeadline(ctx, deadline().Add(-machine.ShutdownLimit/2))
			defer cancel()
			if err := workers.Apply(half); ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			return nil
		},
	}
	stopAll := funcs{check: all.Check, apply: func(ctx context.Context) error {
		ctx, cancel := engine.WithLimit(ctx, time.Until(deadline()))
		defer cancel()
		return all.Apply(ctx)
	}}
	return []engine.Step{
		with(step(stepid.StopWorkers, "Shut the workers down", report.KindHost), stopWorkers),
		with(step(stepid.StopControlPlane, "Shut the control plane down", report.KindHost, stepid.StopWorkers), stopAll),
	}
}

// Stop lists the steps of `stop`. The services go last, since the nodes need them until they are off.
func (r Runtime) Stop(force bool) []engine.Step {
	stopServices := funcs{apply: r.Services.Halt, check: func(context.Context) engine.Result {
		// Machines that upikit cannot stop still need them.
		if !r.Services.Running() || slices.ContainsFunc(r.State.Record().Plan.Members(), func(n report.Node) bool { return n.External }) {
			return engine.Done()
		}
		return engine.Pending("stop `upikit serve`")
	}}
	return append(r.StopMachines(force), with(step(stepid.StopServices, "Stop the services", report.KindHost, stepid.StopControlPlane), stopServices))
}

// StopNode lists the step that shuts one node down.
func (r Runtime) StopNode(name string) []engine.Step {
	one := machine.Shutdown{Fleet: r.Fleet, Selects: func(node string) bool { return node == name }}
	limited := funcs{check: one.Check, apply: func(ctx context.Context) error {
		ctx, cancel := engine.WithLimit(ctx, machine.ShutdownLimit)
		defer cancel()
		return one.Apply(ctx)
	}}
	return []engine.Step{with(step(stepid.StopNode, "Shut "+name+" down", report.KindHost), limited)}
}
