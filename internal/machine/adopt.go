package machine

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Adoption describes how the record must change to match the disks.
type Adoption struct {
	// Differences describes how the record and the disks differ now. It is empty if there is nothing to adopt.
	Differences []string
	// Losses describes what will be deleted, or may revert to an earlier state.
	Losses []string

	inv  inventory
	next state.Record
}

// PlanAdoption computes what Adopt would do, without changing anything.
func (d Disks) PlanAdoption(ctx context.Context) (*Adoption, error) {
	inv, err := d.Fleet.inventory(ctx)
	if err != nil {
		return nil, err
	}
	a := &Adoption{Differences: inv.unrecordedChanges(), inv: inv, next: state.View("", inv.record).Record()}
	newerData := len(a.Differences) > 0
	for _, n := range inv.nodes(inv.record.Plan.Members()) {
		if err := cmp.Or(n.missingDiskConflict(), n.missingFirmwareConflict()); err != nil {
			a.Differences = append(a.Differences, err.Error())
		}
	}
	if len(a.Differences) == 0 {
		return a, nil
	}
	if err := a.adoptInstall(d.Fleet.State, newerData); err != nil {
		return nil, err
	}
	if err := a.adoptWorkers(ctx, d.Fleet); err != nil {
		return nil, err
	}
	a.next.Generation.Below = map[string][]string{}
	a.next.Generation.FirmwareCopies = map[string]string{}
	a.next.Plan.Nodes = slices.Clone(a.next.Plan.Nodes)
	for i, planned := range a.next.Plan.Nodes {
		if planned.External || planned.Role == report.RoleBootstrap {
			continue
		}
		a.adoptHardware(&a.next.Plan.Nodes[i])
		if err := a.adoptDisks(&a.next.Plan.Nodes[i]); err != nil {
			return nil, err
		}
		if err := a.adoptFirmware(a.next.Plan.Nodes[i]); err != nil {
			return nil, err
		}
	}
	a.dropChangedSnapshots()
	a.dropMemory()
	a.adoptLedger()
	return a, nil
}

// Adopt updates the record to match the disks. The nodes must be off. Each disk continues in a new layer. If workers
// are added to the plan, addedWorkers may change the new record before it is written.
func (d Disks) Adopt(ctx context.Context, addedWorkers func(*state.Record)) error {
	a, err := d.PlanAdoption(ctx)
	if err != nil {
		return err
	}
	paths := d.Fleet.State.Generation(a.next.Generation.Number)
	for _, worker := range a.next.Plan.WithRole(report.RoleWorker) {
		// The domain needs this file at every start, although Ignition reads it only on the first boot.
		if present, _ := state.Exists(paths.NodeConfig(worker.Name)); present {
			continue
		}
		config, err := os.ReadFile(paths.RoleConfig(string(report.RoleWorker)))
		if err != nil {
			return err
		}
		if err := state.WriteFile(paths.NodeConfig(worker.Name), config, 0o600); err != nil {
			return err
		}
	}
	if len(a.next.Plan.Nodes) > len(a.inv.record.Plan.Nodes) {
		addedWorkers(&a.next)
	}
	if err := d.Fleet.State.Update(func(r *state.Record) { *r = a.next }); err != nil {
		return err
	}
	return d.defineStopped(ctx, func(node) bool { return true })
}

func cannotAdopt(format string, args ...any) error {
	return report.Errorf(report.KindHost, "cannot adopt the disks: "+format, args...).
		WithRemedy("Nothing was changed. Restore a newer copy of the state directory, or run `upikit destroy` and install again.")
}

// adoptInstall finds the install that the disks belong to. It is a later install if the cluster was rebuilt after the
// record was written.
func (a *Adoption) adoptInstall(cluster *state.Cluster, newerData bool) error {
	generation := &a.next.Generation
	if a.inv.bootstrapping() || len(a.next.Leaving) > 0 {
		return cannotAdopt("an install or a node removal has not finished")
	}
	number := 0
	for _, domain := range a.inv.domains {
		if number != 0 && domain.Install != 0 && domain.Install != number {
			return cannotAdopt("the nodes belong to different installs")
		}
		number = cmp.Or(number, domain.Install)
	}
	if number == 0 {
		// Older versions of upikit did not store the install number in the domain metadata.
		unused, err := cluster.UnusedGenerations()
		if err != nil {
			return err
		}
		if newerData && len(unused) > 0 {
			return cannotAdopt("the cluster was rebuilt after the state file was written, and upikit cannot tell which install the disks belong to")
		}
		number = generation.Number
	}
	if present, err := state.Exists(cluster.Generation(number).Kubeconfig()); !present {
		return errors.Join(err, cannotAdopt("the credentials of the install that the disks belong to are missing from %s", cluster.Generation(number)))
	}
	if number != generation.Number {
		generation.Number = number
		generation.Addons = state.Addons{}
	}
	if generation.Boots == nil {
		generation.Boots = map[string]state.Boot{}
	}
	if generation.BootstrapComplete.IsZero() && newerData && !a.next.Plan.InPlace() {
		// The bootstrap node is deleted only after it has finished. Without such a node, the next `up` asks the cluster.
		generation.BootstrapComplete = time.Now().UTC()
	}
	return nil
}

// bootstrapping reports whether the cluster still has its bootstrap node, or the live system of an install in place.
func (inv inventory) bootstrapping() bool {
	hasISO := func(n report.Node) bool { return inv.pool.has(inv.pool.names.LiveISO(n.Name)) }
	return inv.domainOf(layout.BootstrapNode) != nil || slices.ContainsFunc(inv.record.Plan.Nodes, hasISO)
}

// adoptWorkers adds to the plan the workers that were added after the record was written.
func (a *Adoption) adoptWorkers(ctx context.Context, fleet Fleet) error {
	for _, domain := range a.inv.domains {
		if _, planned := a.next.Plan.Node(domain.Node); planned {
			continue
		}
		address, err := leasedAddress(ctx, fleet, domain)
		if err != nil {
			return err
		}
		a.next.Plan.Nodes = append(slices.Clip(a.next.Plan.Nodes), report.Node{
			Name: domain.Node, Role: report.RoleWorker, Hostname: domain.Node + "." + a.next.Plan.Domain, Host: domain.Host,
			Address: address, MAC: domain.MAC, CPUs: domain.CPUs, MemoryMiB: domain.MemoryMiB, Boot: report.BootImage,
			Pool: poolOf(domain.Node),
		})
	}
	return nil
}

// poolOf returns the pool of a worker, whose name is that of its pool followed by a number.
func poolOf(worker string) string {
	name := strings.TrimRight(worker, "0123456789")
	if name == "compute" {
		return ""
	}
	return name
}

func leasedAddress(ctx context.Context, fleet Fleet, domain *ownDomain) (address netip.Addr, err error) {
	err = fleet.On(domain.Host, func(hypervisor Hypervisor) error {
		networks, err := hypervisor.Networks(ctx)
		for _, network := range networks {
			for _, lease := range network.Leases {
				if network.Owner == domain.Owner && strings.EqualFold(lease.MAC, domain.MAC) {
					address = lease.Address
				}
			}
		}
		return err
	})
	if err == nil && !address.IsValid() {
		err = cannotAdopt("%s is not in the state file, and libvirt has no DHCP lease with its IP address", domain.Node)
	}
	return address, err
}
