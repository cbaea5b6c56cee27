// Package steps wires the parts of upikit into the lists of steps that the commands run. Each step
// checks the real world to see whether it is done, so running a list again resumes or repairs.
package steps

import (
	"context"
	"slices"

	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

func step(id engine.ID, title string, kind report.Kind, needs ...engine.ID) engine.Step {
	return engine.Step{ID: id, Title: title, Kind: kind, Needs: needs}
}

// UpOutline lists the steps of an install without their work, each after those that it needs.
func UpOutline(record state.Record) []engine.Step {
	servicesNeed := []engine.ID{stepid.Network, stepid.Ignition}
	if record.Plan.NeedsLive() {
		servicesNeed = append(servicesNeed, stepid.Image)
	}
	list := []engine.Step{
		step(stepid.Doctor, "Check the host", report.KindHost),
		step(stepid.Release, "Fetch the release's installer and oc", report.KindOther, stepid.Doctor),
		step(stepid.Image, "Fetch and store the boot image", report.KindHost, stepid.Release),
		step(stepid.Network, "Make the cluster's network", report.KindHost, stepid.Doctor),
		step(stepid.Manifests, "Have the installer write the manifests", report.KindOther, stepid.Release),
		step(stepid.Ignition, "Render the Ignition files", report.KindOther, stepid.Manifests),
		step(stepid.Services, "Start DNS, the balancer and the Ignition server", report.KindHost, servicesNeed...),
	}
	if services.NeedsExposure(record) {
		list = append(list, step(stepid.Expose, "Offer the cluster to the LAN", report.KindHost, stepid.Services))
	}
	list = append(list,
		step(stepid.Resolver, "Make the cluster's names resolve on this host", report.KindHost, stepid.Services),
		step(stepid.Bootstrap, "Start the bootstrap node", report.KindHost, stepid.Image, stepid.Services),
		// The control plane boots beside the bootstrap node, and asks for its config until that serves it.
		step(stepid.ControlPlane, "Start the control plane", report.KindHost, stepid.Image, stepid.Services),
		step(stepid.WaitBootstrap, "Wait for the control plane to take over", report.KindBootstrap, stepid.Bootstrap, stepid.ControlPlane),
		step(stepid.RemoveBootstrap, "Remove the bootstrap node", report.KindHost, stepid.WaitBootstrap),
		// Workers can get no config while the bootstrap node serves, and starting them after it lowers peak memory.
		step(stepid.Workers, "Start the workers", report.KindHost, stepid.Services, stepid.RemoveBootstrap),
	)
	addons := step(stepid.Addons, "Make the cluster ready to use", report.KindOther, stepid.WaitInstall, stepid.WaitNodes, stepid.RemoveWorkers)
	return slices.Concat(list, waitsOutline(record), []engine.Step{addons})
}

// waitsOutline puts the nodes first in a cluster that was installed before. Until they are back, all that its operators say is old.
func waitsOutline(record state.Record) []engine.Step {
	operators := step(stepid.WaitInstall, "Wait for the operators", report.KindInstall, stepid.Workers)
	nodes := step(stepid.WaitNodes, "Wait for every node", report.KindUnsettled, stepid.WaitInstall)
	// Workers leave after the wait for nodes, so that their pods have somewhere to go.
	var removal []engine.Step
	if len(record.Leaving)+len(record.Returning) > 0 {
		removal = append(removal, step(stepid.RemoveWorkers, "Drain and remove workers", report.KindUnsettled, stepid.WaitNodes))
	}
	if record.Generation.NodesComplete.IsZero() {
		return append([]engine.Step{operators, nodes}, removal...)
	}
	nodes.Needs = []engine.ID{stepid.ControlPlane, stepid.Workers}
	// A Node that is on its way out, and off, would keep the operators from settling.
	operators.Needs = []engine.ID{stepid.WaitNodes, stepid.RemoveWorkers}
	return slices.Concat([]engine.Step{nodes}, removal, []engine.Step{operators})
}

// StartOutline lists the steps that bring an installed cluster back, without their work.
func StartOutline(record state.Record) []engine.Step {
	return only(UpOutline(record), stepid.Network, stepid.Services, stepid.Expose, stepid.Resolver,
		stepid.ControlPlane, stepid.Workers, stepid.WaitInstall, stepid.WaitNodes, stepid.RemoveWorkers)
}

func only(list []engine.Step, ids ...engine.ID) []engine.Step {
	return slices.DeleteFunc(list, func(s engine.Step) bool { return !slices.Contains(ids, s.ID) })
}

// Until cuts a list short after a step or, if the list has no need of that one, where it would have come.
// With no id it gives them all.
func Until(list []engine.Step, id engine.ID) []engine.Step {
	ids := stepid.Up()
	for _, last := range slices.Backward(ids[:slices.Index(ids, id)+1]) {
		if i := slices.IndexFunc(list, func(s engine.Step) bool { return s.ID == last }); i >= 0 {
			return list[:i+1]
		}
	}
	return list
}

// with gives a step its work.
func with(s engine.Step, task engine.Task) engine.Step {
	s.Check = task.Check
	s.Apply = task.Apply
	return s
}

func bind(outline []engine.Step, tasks map[engine.ID]engine.Task) []engine.Step {
	for i, s := range outline {
		outline[i] = with(s, tasks[s.ID])
	}
	return outline
}

// funcs is a task made of two functions.
type funcs struct {
	check func(context.Context) engine.Result
	apply func(context.Context) error
}

func (f funcs) Check(ctx context.Context) engine.Result { return f.check(ctx) }

func (f funcs) Apply(ctx context.Context) error { return f.apply(ctx) }

// always is a task that has work to do whenever it is run.
func always(reason string, apply func(context.Context) error) engine.Task {
	return funcs{check: func(context.Context) engine.Result { return engine.Pending("%s", reason) }, apply: apply}
}
