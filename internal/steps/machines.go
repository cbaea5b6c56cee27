package steps

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// atOnce bounds how many machines are made or deleted together.
const atOnce = 8

func (w *World) bootstrap() engine.Step {
	return w.machines("bootstrap", "Start the bootstrap node", report.RoleBootstrap, "image", "services")
}

// The control plane boots beside the bootstrap node, and asks for its config until that serves it.
func (w *World) controlPlane() engine.Step {
	return w.machines("control-plane", "Start the control plane", report.RoleMaster, "image", "services")
}

// Workers can get no config while the bootstrap node serves, and starting them after it lowers peak memory.
func (w *World) workers() engine.Step {
	workers := w.machines("workers", "Start the workers", report.RoleWorker, "remove-bootstrap")
	// This is the first of the three steps to be undone, and finds the machines of all, planned or not.
	workers.Undo = w.acting(func(ctx context.Context, hypervisor *fleet.Fleet) error { return w.deleteMachines(ctx, hypervisor, "") })
	return workers
}

// machines is the step that makes and starts the nodes of one role.
func (w *World) machines(id, title string, role report.Role, needs ...string) engine.Step {
	return engine.Step{
		ID: id, Title: title, Needs: needs, Kind: report.KindHost,
		Check: w.checking(func(ctx context.Context, hypervisor *fleet.Fleet) (engine.Result, error) {
			machines, err := w.survey(ctx, hypervisor, role)
			var results []engine.Result
			for _, m := range machines {
				results = append(results, m.check())
			}
			return engine.Merge(results...), err
		}),
		Apply: w.acting(func(ctx context.Context, hypervisor *fleet.Fleet) error {
			machines, err := w.survey(ctx, hypervisor, role)
			if err != nil {
				return err
			}
			return w.startAll(ctx, hypervisor, id, machines)
		}),
	}
}

// startAll starts the machines that need it, and then waits for those that are being installed.
func (w *World) startAll(ctx context.Context, hypervisor *fleet.Fleet, stepID string, machines []machine) error {
	// One node's failure cancels no other's start, which would leave it unknown whether that one booted.
	var starts errgroup.Group
	starts.SetLimit(atOnce)
	installs := make(chan *install, len(machines))
	for _, m := range machines {
		switch {
		case m.check().State == report.StepDone:
		case m.External:
			err := w.invite(stepID, m) // in the plan's order
			starts.Go(func() error { return err })
		case m.Installs():
			starts.Go(func() error {
				one := &install{machine: m, world: w, hypervisor: hypervisor, stepID: stepID, console: &observe.Observer{State: w.State}}
				installing, err := one.begin(ctx)
				if installing {
					installs <- one
				}
				return err
			})
		default:
			starts.Go(func() error { return w.bringUp(ctx, hypervisor, m) })
		}
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	close(installs)
	waits, ctx := errgroup.WithContext(ctx)
	for one := range installs {
		waits.Go(func() error { return one.finish(ctx) })
	}
	return waits.Wait()
}

// survey pairs each wanted node of a role with what libvirt has of it.
func (w *World) survey(ctx context.Context, hypervisor *fleet.Fleet, role report.Role) ([]machine, error) {
	record := w.State.Record()
	if role == report.RoleBootstrap && !record.Generation.BootstrapComplete.IsZero() {
		return nil, nil
	}
	domains, volumes, err := inventory(ctx, hypervisor, record)
	if err != nil {
		return nil, err
	}
	// A bootstrap node may finish, and then be switched off, while no `up` is watching.
	if role == report.RoleBootstrap && record.Generation.Boots[bootstrapNode].Confirmed &&
		!slices.ContainsFunc(domains, func(d vm.DomainInfo) bool {
			return d.Name == record.Names().Domain(bootstrapNode) && d.State == "running"
		}) && w.bootstrappedUnseen(ctx) {
		return nil, nil
	}
	var machines []machine
	for _, node := range record.Plan.WithRole(role) {
		m := machine{Node: node, record: record}
		if i := slices.IndexFunc(domains, func(d vm.DomainInfo) bool { return d.Name == record.Names().Domain(node.Name) }); i >= 0 {
			m.domain = &domains[i]
		}
		// A new layer is made as the node is next defined.
		m.hasDisk = len(record.Generation.Below[m.disk(0)]) > 0 && !record.Made(state.KindVolume, m.diskName(0))
		names := m.volumeNames()
		for _, volume := range volumes {
			m.hasDisk = m.hasDisk || volume.Name == m.diskName(0)
			if !slices.Contains(names, volume.Name) {
				continue
			}
			if m.found = append(m.found, volume.Name); !record.Entered(state.KindVolume, volume.Name) {
				m.foreignVolume = volume.Name
			}
		}
		machines = append(machines, m)
	}
	w.markJoined(ctx, machines)
	return machines, nil
}

// inventory gives, with an error, what the other hosts have.
func inventory(ctx context.Context, hypervisor *fleet.Fleet, record state.Record) ([]vm.DomainInfo, []vm.VolumeInfo, error) {
	if hypervisor == nil {
		return nil, nil, nil
	}
	domains, domainsErr := hypervisor.Domains(ctx)
	volumes, volumesErr := hypervisor.Volumes(ctx, record.Libvirt.Pool)
	return domains, volumes, cmp.Or(domainsErr, volumesErr)
}
