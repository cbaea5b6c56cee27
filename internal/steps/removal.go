package steps

import (
	"context"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

const bootstrapNode = "bootstrap"

func (w *World) removeBootstrap() engine.Step {
	return engine.Step{
		ID: "remove-bootstrap", Title: "Remove the bootstrap node", Needs: []string{"wait-bootstrap"}, Kind: report.KindHost,
		Check: w.checking(func(ctx context.Context, hypervisor *fleet.Fleet) (engine.Result, error) {
			domains, volumes, err := w.owned(ctx, hypervisor, bootstrapNode)
			// An external one leaves no domain, and only the services show that it is still in use.
			served, unread := w.serve().Config()
			if len(domains)+len(volumes) > 0 || unread == nil && !served.BootstrapDone || !w.servicesConfig().BootstrapDone {
				return engine.Pending("take it out of the balancer, then delete it"), err
			}
			return engine.Done(), err
		}),
		Apply: w.acting(func(ctx context.Context, hypervisor *fleet.Fleet) error {
			if err := w.withdrawBootstrap(ctx); err != nil {
				return err
			}
			if err := w.deleteMachines(ctx, hypervisor, bootstrapNode); err != nil {
				return err
			}
			if node, _ := w.State.Record().Plan.Node(bootstrapNode); node.External {
				w.note("remove-bootstrap", "the bootstrap machine has done its work. Switch it off and erase its disk, which holds the cluster's keys")
			}
			return w.State.Update(func(r *state.Record) {
				r.Strike(func(o state.Object) bool { return o.Node == bootstrapNode })
			})
		}),
	}
}

// owned lists the domains that carry the cluster's id and the volumes in its ledger: one node's or, for "", all.
func (w *World) owned(ctx context.Context, hypervisor *fleet.Fleet, node string) ([]vm.DomainInfo, []vm.VolumeInfo, error) {
	record := w.State.Record()
	domains, volumes, err := inventory(ctx, hypervisor, record)
	domains = slices.DeleteFunc(domains, func(d vm.DomainInfo) bool { return d.Owner != owner(record) || node != "" && d.Node != node })
	volumes = slices.DeleteFunc(volumes, func(v vm.VolumeInfo) bool {
		return !record.Entered(state.KindVolume, v.Name) || node != "" && !strings.HasPrefix(v.Name, volumeStem(record, node))
	})
	return domains, volumes, err
}

// deleteMachines deletes what owned lists. It writes no state, so that it can free a full disk.
func (w *World) deleteMachines(ctx context.Context, hypervisor *fleet.Fleet, node string) error {
	// A host that is away keeps its share until the next time.
	domains, volumes, away := w.owned(ctx, hypervisor, node)
	if away != nil && len(w.State.Record().Hypervisors()) == 1 {
		return away
	}
	if err := deleteDomains(ctx, hypervisor, domains); err != nil {
		return err
	}
	for _, volume := range volumes {
		if err := hypervisor.DeleteVolume(ctx, w.State.Record().Libvirt.Pool, volume.Name); err != nil {
			return err
		}
	}
	return away
}

func deleteDomains(ctx context.Context, hypervisor *fleet.Fleet, domains []vm.DomainInfo) error {
	return each(domains, func(d vm.DomainInfo) error { return hypervisor.DeleteDomain(ctx, d.Name, d.Owner) })
}
