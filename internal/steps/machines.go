package steps

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// atOnce bounds how many machines are made or deleted together.
const atOnce = 8

func (w *World) bootstrap() step.Step {
	return w.machines("bootstrap", "Start the bootstrap node", report.RoleBootstrap, "image", "services")
}

// The control plane boots beside the bootstrap node, and asks for its config until that serves it.
func (w *World) controlPlane() step.Step {
	return w.machines("control-plane", "Start the control plane", report.RoleMaster, "image", "services")
}

// Workers can get no config while the bootstrap node serves, and starting them after it lowers peak memory.
func (w *World) workers() step.Step {
	return w.machines("workers", "Start the workers", report.RoleWorker, "remove-bootstrap")
}

// machines is the step that makes and starts the nodes of one role.
func (w *World) machines(id, title string, role report.Role, needs ...string) step.Step {
	return step.Step{
		ID: id, Title: title, Needs: needs, Kind: report.KindHost,
		Check: w.checking(func(ctx context.Context, hypervisor *vm.Hypervisor) (step.Result, error) {
			machines, err := w.survey(ctx, hypervisor, role)
			var results []step.Result
			for _, m := range machines {
				results = append(results, m.check())
			}
			return step.Merge(results...), err
		}),
		Apply: w.acting(func(ctx context.Context, hypervisor *vm.Hypervisor) error {
			machines, err := w.survey(ctx, hypervisor, role)
			if err != nil {
				return err
			}
			// One node's failure cancels no other's start, which would leave it unknown whether that one booted.
			var group errgroup.Group
			group.SetLimit(atOnce)
			for _, m := range machines {
				if m.check().State != report.StepDone {
					group.Go(func() error { return w.bringUp(ctx, hypervisor, m) })
				}
			}
			return group.Wait()
		}),
		// The first of the three steps to be undone finds the machines of all, planned or not.
		Undo: w.acting(func(ctx context.Context, hypervisor *vm.Hypervisor) error {
			return w.deleteMachines(ctx, hypervisor, "")
		}),
	}
}

// survey pairs each wanted node of a role with what libvirt has of it.
func (w *World) survey(ctx context.Context, hypervisor *vm.Hypervisor, role report.Role) ([]machine, error) {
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
		!slices.ContainsFunc(domains, func(d vm.DomainInfo) bool { return d.Name == record.Domain(bootstrapNode) && d.State == "running" }) && w.bootstrappedUnseen(ctx) {
		return nil, nil
	}
	var machines []machine
	for _, node := range record.Plan.WithRole(role) {
		m := machine{Node: node, record: record}
		if i := slices.IndexFunc(domains, func(d vm.DomainInfo) bool { return d.Name == record.Domain(node.Name) }); i >= 0 {
			m.domain = &domains[i]
		}
		names := m.volumeNames()
		for _, volume := range volumes {
			m.hasDisk = m.hasDisk || volume.Name == m.diskName(0)
			if slices.Contains(names, volume.Name) && !record.Entered(state.KindVolume, volume.Name) {
				m.foreignVolume = volume.Name
			}
		}
		machines = append(machines, m)
	}
	return machines, nil
}

func inventory(ctx context.Context, hypervisor *vm.Hypervisor, record state.Record) ([]vm.DomainInfo, []vm.VolumeInfo, error) {
	domains, err := hypervisor.Domains(ctx)
	if err != nil {
		return nil, nil, err
	}
	volumes, err := hypervisor.Volumes(ctx, record.Libvirt.Pool)
	return domains, volumes, err
}
