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

// StopMachines lists the steps that shut the nodes down, or power them off if force is true. They do not write any
// state. They do not drain the nodes, because the last router cannot be evicted when every node is cordoned.
func (r Runtime) StopMachines(force bool) []engine.Step {
	deadline := sync.OnceValue(func() time.Time { return time.Now().Add(machine.ShutdownTimeout) })
	workers := machine.Shutdown{Fleet: r.Fleet, Force: force, Selects: func(name string) bool {
		node, _ := r.State.Record().PlanWithLeaving().Node(name)
		return node.Role == report.RoleWorker
	}}
	all := machine.Shutdown{Fleet: r.Fleet, Force: force, Selects: func(string) bool { return true }}

	// A stuck worker or an unreachable host must not keep the other nodes running, so the first step ignores those
	// errors. The second step tries the remaining workers again and reports any failure.
	stopWorkers := funcTask{
		check: func(ctx context.Context) engine.Result {
			result := workers.Check(ctx)
			if result.State == report.StepUnknown && ctx.Err() == nil {
				return engine.Done()
			}
			return result
		},
		apply: func(ctx context.Context) error {
			half, cancel := context.WithDeadline(ctx, deadline().Add(-machine.ShutdownTimeout/2))
			defer cancel()
			if err := workers.Apply(half); ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			return nil
		},
	}
	stopAll := funcTask{check: all.Check, apply: func(ctx context.Context) error {
		ctx, cancel := engine.WithLimit(ctx, time.Until(deadline()))
		defer cancel()
		return all.Apply(ctx)
	}}
	return []engine.Step{
		withTask(newStep(stepid.StopWorkers, "Shut down the workers", report.KindHost), stopWorkers),
		withTask(newStep(stepid.StopControlPlane, "Shut down the control plane", report.KindHost, stepid.StopWorkers), stopAll),
	}
}

// Stop lists the steps of `stop`. The services stop last, because the nodes need them until they are off. A
// suspended cluster keeps its memory, unless force is true.
func (r Runtime) Stop(force bool) []engine.Step {
	list := append(r.StopMachines(force), r.stopServices(stepid.StopControlPlane))
	if force {
		list = append(list, r.discardMemory(stepid.StopServices)...)
	}
	return list
}

// stopServices returns the step that stops the services after the given step.
func (r Runtime) stopServices(after engine.ID) engine.Step {
	task := funcTask{apply: r.Services.Stop, check: func(context.Context) engine.Result {
		// External machines, which upikit cannot stop, still need the services.
		if !r.Services.Running() || slices.ContainsFunc(r.State.Record().Plan.Members(), func(n report.Node) bool { return n.External }) {
			return engine.Done()
		}
		return engine.Pending("stop `upikit serve`")
	}}
	return withTask(newStep(stepid.StopServices, "Stop the services", report.KindHost, after), task)
}

// StopNode lists the step that shuts one node down.
func (r Runtime) StopNode(name string) []engine.Step {
	one := machine.Shutdown{Fleet: r.Fleet, Selects: func(node string) bool { return node == name }}
	limited := funcTask{check: one.Check, apply: func(ctx context.Context) error {
		ctx, cancel := engine.WithLimit(ctx, machine.ShutdownTimeout)
		defer cancel()
		return one.Apply(ctx)
	}}
	return []engine.Step{withTask(newStep(stepid.StopNode, "Shut down "+name, report.KindHost), limited)}
}
