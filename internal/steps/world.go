// Package steps holds the steps of an install, one to a file. Each looks at the real
// world to see whether it is done, so running them again resumes or repairs.
package steps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// World is what the steps act on. Undoing needs neither Install, Lab nor Cache.
type World struct {
	State   *state.Cluster
	Install *installconfig.Config
	Lab     *labconfig.Lab
	Cache   *release.Store
	Libvirt fleet.Connect
	Emit    func(report.Event)
	// Store holds the host's other clusters.
	Store      state.Store
	SkipChecks []string

	toldRequests sync.Map
}

// Up lists the steps of an install, each after those that it needs.
func (w *World) Up() []engine.Step {
	return w.withHooks(slices.Concat([]engine.Step{
		w.doctor(), w.release(), w.image(), w.network(), w.manifests(), w.ignition(), w.services(),
	}, w.exposing(), []engine.Step{
		w.resolver(), w.bootstrap(), w.controlPlane(), w.waitBootstrap(), w.removeBootstrap(),
		w.workers(),
	}, w.waits(), []engine.Step{w.addons()}))
}

// IDs lists every step that an install can have, in order.
func IDs() []string {
	// This record calls for the two steps that most runs lack.
	record := state.Record{Plan: report.Plan{Expose: &report.Expose{}}, Leaving: []report.Node{{}}}
	var ids []string
	for _, s := range (&World{State: state.View("", record)}).Up() {
		ids = append(ids, s.ID)
	}
	return ids
}

// waits puts the nodes first in a cluster that was installed before. Until they are back, all that its operators say is old.
func (w *World) waits() []engine.Step {
	operators, nodes := w.waitInstall(), w.waitNodes()
	if w.State.Record().Generation.NodesComplete.IsZero() {
		return append([]engine.Step{operators, nodes}, w.leaving()...)
	}
	// A Node that is on its way out, and off, would keep the operators from settling.
	nodes.Needs, operators.Needs = []string{"control-plane", "workers"}, []string{nodes.ID, "remove-workers"}
	return slices.Concat([]engine.Step{nodes}, w.leaving(), []engine.Step{operators})
}

// Prepare lists the steps that can fail for want of a download or a valid input, and touch no machine.
func (w *World) Prepare() []engine.Step {
	return []engine.Step{w.doctor(), w.release(), w.image(), w.manifests(), w.ignition()}
}

// Render lists the steps that make the Ignition files. They need neither root nor libvirt.
func (w *World) Render() []engine.Step {
	return []engine.Step{w.release(), w.manifests(), w.ignition()}
}

func (w *World) serve() control.Dir { return control.Dir(w.State.Serve()) }

func (w *World) note(stepID, format string, args ...any) {
	w.Emit(report.Event{Type: report.EventNote, StepID: stepID, Message: fmt.Sprintf(format, args...)})
}

func (w *World) warn(message, remedy string) {
	w.Emit(report.Event{Type: report.EventFinding, Finding: &report.Finding{Severity: report.SeverityWarning, Message: message, Remedy: remedy}})
}

// making enters objects in the ledger before create runs, and confirms them after.
func (w *World) making(create func() error, objects ...state.Object) error {
	if err := w.State.Update(func(r *state.Record) { r.Enter(state.PhaseIntended, objects...) }); err != nil {
		return err
	}
	if err := create(); err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) { r.Enter(state.PhaseMade, objects...) })
}

// hypervisors is nil where every node is external, since libvirt then has nothing of the cluster's.
func (w *World) hypervisors() *fleet.Fleet {
	if len(w.State.Record().Hypervisors()) == 0 {
		return nil
	}
	return &fleet.Fleet{Record: w.State.Record, Connect: w.Libvirt}
}

// home is the hypervisor that has a NAT network and the base volume.
func (w *World) home() (*vm.Hypervisor, error) { return w.Libvirt(w.State.Record().Libvirt.URI) }

// checking makes a check of a function that needs the hypervisor. An error leaves the step unknown.
func (w *World) checking(check func(context.Context, *fleet.Fleet) (engine.Result, error)) func(context.Context) engine.Result {
	return func(ctx context.Context) engine.Result {
		result, err := check(ctx, w.hypervisors())
		if err != nil {
			return engine.Unknown(err)
		}
		return result
	}
}

// acting makes an Apply or an Undo of a function that needs the hypervisor.
func (w *World) acting(act func(context.Context, *fleet.Fleet) error) func(context.Context) error {
	return func(ctx context.Context) error { return act(ctx, w.hypervisors()) }
}

func owner(r state.Record) vm.Owner { return vm.Owner{Cluster: r.Plan.Cluster, ID: r.ID} }

// foreign is the conflict over a name that someone else's object has.
func foreign(kind, name string, other vm.Owner) engine.Result {
	err := report.Errorf(report.KindHost, "libvirt has a %s named %s that upikit did not make", kind, name).
		WithRemedy("Rename or remove it, or give this cluster another metadata.name.")
	if other.ID != "" {
		err = report.Errorf(report.KindHost, "the %s %s belongs to another cluster named %s (id %s)", kind, name, other.Cluster, other.ID).
			WithRemedy("Destroy that cluster with the --state-dir that made it or, if its state is lost, with `upikit destroy --orphans`. Or give this one another metadata.name.")
	}
	return engine.Conflict(err)
}

// exists tells a missing file from one that cannot be looked at.
func exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
