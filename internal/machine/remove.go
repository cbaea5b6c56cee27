package machine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// Remover deletes machines with all that is on their disks.
type Remover struct {
	Fleet  Fleet
	Report engine.Reporter
}

// Remains names the domain and the volumes that a node still has.
func (r Remover) Remains(ctx context.Context, node string) (domains, files []string, err error) {
	inv, err := r.Fleet.inventory(ctx)
	if domain := inv.domainOf(node); domain != nil {
		domains = append(domains, domain.Name)
	}
	for _, v := range inv.pool.all {
		if inv.inLedger(v.Name) && strings.HasPrefix(v.Name, inv.pool.names.NodePrefix(node)) {
			files = append(files, v.Path)
		}
	}
	return domains, files, err
}

// RemoveNode deletes a node's domain and its volumes, but not the frozen layers, which Sweep deletes unless a snapshot needs them.
// forget takes the node out of the record in the same write that forgets its disks.
func (r Remover) RemoveNode(ctx context.Context, planned report.Node, forget func(*state.Record)) error {
	inv, err := r.Fleet.inventory(ctx)
	if err != nil {
		return err
	}
	n := inv.node(planned)
	// Disks that the plan had dropped may still be attached.
	names := n.Volumes()
	for disk := range maxDisks {
		names = append(names, inv.record.Top(inv.pool.names.Disk(n.Name, disk)))
	}
	volumes := slices.DeleteFunc(slices.Clone(inv.pool.all), func(v volume) bool { return !inv.inLedger(v.Name) || !slices.Contains(names, v.Name) })
	used, err := r.Fleet.usedByOthers(ctx, inv, volumes, inv.inLedger)
	if err != nil {
		return err
	}
	// A new node of this name must find nothing of this one's, so a volume cannot be left behind.
	for _, v := range volumes {
		if user, shared := used[v.Name]; shared && strings.HasSuffix(v.Name, ".qcow2") {
			return report.Errorf(report.KindHost, "%s cannot be deleted, because the %s also uses its volume %s", n.Name, user, v.Name).
				WithRemedy("Give that a copy of the disk or remove it, and run `upikit up`.")
		}
	}
	var domains []*ownDomain
	if n.domain != nil {
		domains = append(domains, n.domain)
	}
	if err := r.delete(ctx, inv, domains, volumes); err != nil {
		return err
	}
	if err := r.deleteLeftoverLogs(ctx, inv, []report.Node{planned}); err != nil {
		return err
	}
	return r.Fleet.State.Update(func(record *state.Record) {
		record.Strike(func(o state.Object) bool {
			return o.Node == n.Name && (o.Kind == state.KindDomain || slices.Contains(names, o.Name))
		})
		maps.DeleteFunc(record.Generation.Below, func(disk string, _ []string) bool {
			return strings.HasPrefix(disk, inv.pool.names.NodePrefix(n.Name))
		})
		forget(record)
	})
}

// maxDisks is what vda to vdz can name.
const maxDisks = 26

// RemoveAll deletes all of the cluster's domains and volumes, whether or not the record knows them.
// It keeps a volume that someone else's domain or volume needs. It writes no state, so that it can free a full disk.
func (r Remover) RemoveAll(ctx context.Context) error {
	// A host that is away keeps its share until the next time.
	inv, away := r.Fleet.inventory(ctx)
	own := map[string]bool{}
	for _, v := range inv.pool.all {
		own[v.Name] = inv.inLedger(v.Name) || inv.isUnrecordedVolume(v.Name)
	}
	// A snapshot made with virsh leaves overlays whose names begin like the node's own volumes.
	for _, domain := range inv.domains {
		for _, file := range domain.diskFiles("") {
			for _, layer := range inv.pool.chain(path.Base(file)).layers {
				own[layer] = own[layer] || strings.HasPrefix(layer, inv.pool.names.NodePrefix(domain.Node))
			}
		}
	}
	volumes := slices.DeleteFunc(slices.Clone(inv.pool.all), func(v volume) bool { return !own[v.Name] })
	used, err := r.Fleet.usedByOthers(ctx, inv, volumes, func(name string) bool { return own[name] })
	if err != nil {
		return errors.Join(away, err)
	}
	var unused []volume
	for _, v := range volumes {
		if user, shared := used[v.Name]; shared {
			r.Report.Findings(report.Finding{
				Severity: report.SeverityWarning, ID: string(warning.VolumeKept),
				Message: "the volume " + v.Path + " is kept, because the " + user.String() + " uses it",
				Remedy:  "Delete it when that no longer needs it. It may hold the cluster's secrets.",
			})
		} else {
			unused = append(unused, v)
		}
	}
	if err := errors.Join(away, r.delete(ctx, inv, inv.domains, unused)); err != nil {
		return err
	}
	return r.deleteLeftoverLogs(ctx, inv, inv.record.Present().Nodes)
}

// deleteLeftoverLogs deletes the logs of nodes whose domains the user has already undefined.
func (r Remover) deleteLeftoverLogs(ctx context.Context, inv inventory, nodes []report.Node) error {
	for _, object := range inv.record.Ledger {
		listed := slices.ContainsFunc(nodes, func(n report.Node) bool { return n.Name == object.Node })
		if object.Kind != state.KindDomain || !listed || inv.domainOf(object.Node) != nil {
			continue
		}
		err := r.Fleet.On(object.Host, func(hypervisor Hypervisor) error {
			return hypervisor.DeleteDomain(ctx, object.Name, nodeboot.Owner(inv.record))
		})
		// If someone else's domain has taken the name, the logs are theirs.
		if err != nil && !errors.Is(err, vm.ErrForeign) {
			return err
		}
	}
	return nil
}

// delete removes the definitions last, because after a kill they show which volumes are the cluster's.
func (r Remover) delete(ctx context.Context, inv inventory, domains []*ownDomain, volumes []volume) error {
	err := forEachParallel(domains, func(d *ownDomain) error {
		return r.Fleet.On(d.Host, func(hypervisor Hypervisor) error { return hypervisor.PowerOff(ctx, d.Name, d.Owner) })
	})
	if err != nil {
		return err
	}
	// The lowest layers go first, so that those above can still be found from the domain.
	slices.SortStableFunc(volumes, func(a, b volume) int {
		return cmp.Compare(len(inv.pool.chain(a.Name).layers), len(inv.pool.chain(b.Name).layers))
	})
	for _, v := range volumes {
		err := r.Fleet.On(v.host, func(hypervisor Hypervisor) error {
			return hypervisor.DeleteVolume(ctx, inv.record.Libvirt.Pool, v.Name)
		})
		if err != nil {
			return err
		}
	}
	return forEachParallel(domains, func(d *ownDomain) error {
		return r.Fleet.On(d.Host, func(hypervisor Hypervisor) error { return hypervisor.DeleteDomain(ctx, d.Name, d.Owner) })
	})
}
