package machine

import (
	"context"
	"path"
	"slices"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// inventory is the record beside what libvirt has.
type inventory struct {
	record state.Record
	pool   pool
	// domains has the cluster's own, and others the rest.
	domains []*ownDomain
	others  []Domain
}

type ownDomain struct {
	Domain
	vm.DomainDetails
}

// poweredOn is also true of a domain that is paused or on its way down.
func (d *ownDomain) poweredOn() bool { return d != nil && d.State != "off" && d.State != "crashed" }

// diskFiles lists the files of its disks. With a target, they are that disk's: two if it runs on another than it would start on.
func (d *ownDomain) diskFiles(target string) []string {
	if d == nil {
		return nil
	}
	var files []string
	for _, device := range d.Devices {
		if device.Kind == vm.DeviceDisk && (target == "" || device.ID == target) {
			files = append(files, device.Source)
		}
	}
	return files
}

// inventory asks every host. With an error it still gives what the others have.
func (f Fleet) inventory(ctx context.Context) (inventory, error) {
	record := f.State.Record()
	hosts, err := queryAllHosts(ctx, f, func(uri string, hypervisor Hypervisor) (inventory, error) {
		return hostInventory(ctx, record, uri, hypervisor)
	})
	// A step that runs beside this one may have begun to make something while the hosts were asked.
	record.Enter(state.PhaseIntended, f.State.Record().Ledger...)
	inv := inventory{record: record}
	var volumes []volume
	for _, host := range hosts {
		inv.domains = append(inv.domains, host.domains...)
		inv.others = append(inv.others, host.others...)
		volumes = append(volumes, host.pool.all...)
	}
	inv.pool = newPool(record.Names(), volumes)
	inv.pool.reconcile(&inv.record)
	return inv, err
}

func hostInventory(ctx context.Context, record state.Record, uri string, hypervisor Hypervisor) (inventory, error) {
	var inv inventory
	domains, err := hypervisor.Domains(ctx)
	if err != nil {
		return inv, err
	}
	for _, info := range domains {
		domain := Domain{DomainInfo: info, Host: uri}
		if !isOwnDomain(record, info) {
			inv.others = append(inv.others, domain)
			continue
		}
		details, err := hypervisor.InspectDomain(ctx, info.Name, info.Owner)
		if err != nil {
			return inv, err
		}
		inv.domains = append(inv.domains, &ownDomain{Domain: domain, DomainDetails: details})
	}
	layers, err := hypervisor.Layers(ctx, record.Libvirt.Pool, record.Names().VolumePrefix())
	for _, layer := range layers {
		inv.pool.all = append(inv.pool.all, volume{Layer: layer, host: uri})
	}
	return inv, err
}

// domainOf is nil for a node that has no domain on any host.
func (inv inventory) domainOf(node string) *ownDomain {
	for _, domain := range inv.domains {
		if domain.Node == node {
			return domain
		}
	}
	return nil
}

// nodes pairs planned nodes with what libvirt has of them.
func (inv inventory) nodes(planned []report.Node) []node {
	var nodes []node
	for _, p := range planned {
		nodes = append(nodes, inv.node(p))
	}
	return nodes
}

func (inv inventory) node(planned report.Node) node {
	n := node{Node: nodeboot.Node{Node: planned, Record: inv.record}, pool: inv.pool, domain: inv.domainOf(planned.Name)}
	for _, other := range inv.others {
		if other.Host == planned.Host {
			n.otherDomains = append(n.otherDomains, other.DomainInfo)
		}
	}
	return n
}

// usedByOthers maps each of the volumes that someone else's domain or volume needs to one such user.
// own says which volumes are the cluster's.
func (f Fleet) usedByOthers(ctx context.Context, inv inventory, volumes []volume, own func(name string) bool) (map[string]vm.User, error) {
	pathsByHost := map[string][]string{}
	for _, v := range volumes {
		pathsByHost[v.host] = append(pathsByHost[v.host], v.Path)
	}
	isOther := func(user vm.User) bool {
		if user.IsDomain {
			isMergeDomain := user.Name == inv.record.Names().MergeDomain()
			return !isMergeDomain && !slices.ContainsFunc(inv.domains, func(d *ownDomain) bool { return d.Name == user.Name })
		}
		return !own(user.Name)
	}
	used := map[string]vm.User{}
	for host, paths := range pathsByHost {
		err := f.On(host, func(hypervisor Hypervisor) error {
			users, err := hypervisor.UsersOf(ctx, paths)
			for file, all := range users {
				i := slices.IndexFunc(all, isOther)
				if i < 0 {
					continue
				}
				for _, layer := range inv.pool.chain(path.Base(file)).layers {
					used[layer] = all[i]
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return used, nil
}

// inLedger says whether the record knows a volume.
func (inv inventory) inLedger(name string) bool { return inv.record.Entered(state.KindVolume, name) }
