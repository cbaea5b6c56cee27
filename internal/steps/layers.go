package steps

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// A snapshot, a restore and a rebuild each take effect in one write of the record. Before it they delete
// the domains, which hold nothing and must not start on a frozen volume. After it, all that is left is
// what any start does: to make missing layers and domains, and to sweep. So a kill at any point leaves
// the old cluster or the new one.

// Freeze is the step that snapshots a cluster whose nodes are off.
func (w *World) Freeze(name string, startBy time.Time) engine.Step {
	apply := func(ctx context.Context, hypervisor *fleet.Fleet) error {
		var disks []string
		var found []state.Object
		machines, err := w.memberMachines(ctx, hypervisor)
		for _, m := range machines {
			if !m.hasDisk {
				return report.Errorf(report.KindHost, "the disk of %s is gone", m.Name).WithRemedy("Run `upikit up` first.")
			}
			disks, found = append(disks, m.disks()...), append(found, m.volumeObjects(m.found)...)
		}
		if err == nil {
			err = w.commit(ctx, hypervisor, func(r *state.Record) {
				// The ledger has a disk that a student made only as intended.
				r.Enter(state.PhaseMade, found...)
				r.Freeze(name, startBy, disks)
			})
		}
		if err == nil {
			machines, err = w.memberMachines(ctx, hypervisor)
		}
		if err != nil {
			return err
		}
		return each(machines, func(m machine) error {
			_, err := w.define(ctx, hypervisor, m, false)
			return err
		})
	}
	return engine.Step{
		ID: "snapshot", Title: "Freeze the disks", Needs: []string{"stop-control-plane"}, Kind: report.KindHost,
		Check: func(context.Context) engine.Result { return engine.Pending("freeze every disk as snapshot %s", name) }, Apply: w.acting(apply),
	}
}

// Become is the step that gives up the machines and all on their disks, for those of another record.
func (w *World) Become(id, title string, next state.Record) engine.Step {
	apply := func(ctx context.Context, hypervisor *fleet.Fleet) error {
		// A host that is away must show before anything is given up.
		_, _, away := w.owned(ctx, hypervisor, "")
		if err := cmp.Or(away, w.requireWhole(ctx, next)); err != nil {
			return err
		}
		if next.Generation.Number != w.State.Record().Generation.Number {
			// Another install has other credentials, and nothing that the services have seen is about its nodes.
			if err := errors.Join(os.RemoveAll(w.State.Kubeconfig()), os.RemoveAll(w.State.Password()), w.haltServices(ctx)); err != nil {
				return err
			}
		}
		if err := w.commit(ctx, hypervisor, func(r *state.Record) { *r = next }); err != nil {
			return err
		}
		return w.Sweep(ctx)
	}
	return engine.Step{
		ID: id, Title: title, Kind: report.KindHost,
		Check: func(context.Context) engine.Result {
			return engine.Pending("delete the machines, and what is on their disks")
		}, Apply: w.acting(apply),
	}
}

// requireWhole checks that a record's nodes could start, before the present ones are given up for them.
func (w *World) requireWhole(ctx context.Context, next state.Record) error {
	hypervisor := &fleet.Fleet{Record: func() state.Record { return next }, Connect: w.Libvirt}
	gone := func(what string, err error) error {
		return errors.Join(err, report.Errorf(report.KindHost, "%s is gone, so nothing was changed", what).WithRemedy("Put it back, or choose another snapshot."))
	}
	paths, volumes := w.State.Generation(next.Generation.Number), frozen(next.Generation)
	files := []string{paths.Kubeconfig(), paths.Password()}
	for _, node := range next.Plan.Members() {
		files = append(files, paths.NodeConfig(node.Name))
	}
	for _, file := range files {
		if present, err := exists(file); !present {
			return gone(file, err)
		}
	}
	if next.Plan.NeedsImage() {
		volumes = append(volumes, next.Image.Volume)
	}
	return each(volumes, func(volume string) error {
		if _, whole, err := hypervisor.Base(ctx, next.Libvirt.Pool, volume); !whole {
			return gone("the volume "+volume, err)
		}
		return nil
	})
}

func (w *World) commit(ctx context.Context, hypervisor *fleet.Fleet, change func(*state.Record)) error {
	domains, _, err := w.owned(ctx, hypervisor, "")
	if err != nil {
		return err
	}
	if err := deleteDomains(ctx, hypervisor, domains); err != nil {
		return err
	}
	return w.State.Update(change)
}

func (w *World) memberMachines(ctx context.Context, hypervisor *fleet.Fleet) ([]machine, error) {
	masters, mastersErr := w.survey(ctx, hypervisor, report.RoleMaster)
	workers, workersErr := w.survey(ctx, hypervisor, report.RoleWorker)
	return append(masters, workers...), errors.Join(mastersErr, workersErr)
}

func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func frozen(generation state.Generation) []string {
	return slices.Concat(slices.Collect(maps.Values(generation.Below))...)
}

// unneeded lists the nodes' objects that neither a node nor a snapshot needs, and the disks that have lost their
// node or their place in the plan. attached has the volumes that domains still use.
func unneeded(record state.Record, attached []string) (objects []state.Object, disks []string) {
	needed, planned := slices.Clone(attached), []string{}
	for _, node := range record.Present().Nodes {
		m := machine{Node: node, record: record}
		needed, planned = append(append(needed, record.Names().Domain(node.Name)), m.volumeNames()...), append(planned, m.disks()...)
	}
	for disk, below := range record.Generation.Below {
		if slices.Contains(planned, disk) || slices.Contains(attached, record.Top(disk)) {
			needed = append(needed, below...)
		} else {
			disks = append(disks, disk)
		}
	}
	for _, snapshot := range record.Snapshots {
		needed = append(needed, frozen(snapshot.Generation)...)
	}
	return slices.DeleteFunc(record.Ledger, func(o state.Object) bool { return o.Node == "" || slices.Contains(needed, o.Name) }), disks
}

// Sweep deletes the domains, volumes and credentials that nothing needs any more.
func (w *World) Sweep(ctx context.Context) error {
	if objects, disks := unneeded(w.State.Record(), nil); len(objects)+len(disks) > 0 {
		if err := w.acting(w.sweepMachines)(ctx); err != nil {
			return err
		}
	}
	return w.State.RemoveUnusedGenerations()
}

func (w *World) sweepMachines(ctx context.Context, hypervisor *fleet.Fleet) error {
	domains, _, err := w.owned(ctx, hypervisor, "")
	if err != nil {
		return err
	}
	record := w.State.Record()
	var attached []string
	domains = slices.DeleteFunc(domains, func(d vm.DomainInfo) bool {
		_, present := record.Present().Node(d.Node)
		for _, file := range d.Disks {
			if present {
				attached = append(attached, path.Base(file))
			}
		}
		return present
	})
	if err := deleteDomains(ctx, hypervisor, domains); err != nil {
		return err
	}
	objects, disks := unneeded(record, attached)
	// A disk is forgotten first, so that a node of the same name can never start on half of it.
	if err := w.State.Update(func(r *state.Record) {
		maps.DeleteFunc(r.Generation.Below, func(disk string, _ []string) bool { return slices.Contains(disks, disk) })
	}); err != nil {
		return err
	}
	for _, object := range objects {
		if object.Kind == state.KindVolume {
			if err := hypervisor.DeleteVolume(ctx, object.Pool, object.Name); err != nil {
				return err
			}
		}
	}
	return w.State.Update(func(r *state.Record) { r.Strike(func(o state.Object) bool { return slices.Contains(objects, o) }) })
}
