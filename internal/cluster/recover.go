package cluster

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/vm"
)

// recoverRecords makes enough of a record to destroy each cluster of that name whose
// objects libvirt has. With an id, it is that cluster's alone, even if libvirt has nothing of it.
func (o Options) recoverRecords(ctx context.Context, name, id string, uris []string) ([]state.Record, error) {
	if len(uris) == 0 {
		lab := o.labAtHand()
		for _, host := range lab.Hosts {
			uris = append(uris, host.URI)
		}
		if len(uris) == 0 {
			uris = []string{lab.Libvirt.URI}
		}
	}
	var records []state.Record
	for _, uri := range uris {
		found, err := recoverAt(ctx, uri, name, id)
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	return records, nil
}

func recoverAt(ctx context.Context, uri, name, id string) ([]state.Record, error) {
	hypervisor, err := vm.Connect(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer hypervisor.Close()
	ids := []string{id}
	if id == "" {
		if ids, err = ownerIDs(ctx, hypervisor, name); err != nil {
			return nil, err
		}
	}
	var records []state.Record
	for _, id := range ids {
		record := state.Record{ID: id, Libvirt: state.Libvirt{URI: uri, Pool: "default"}, Destroying: true}
		record.Plan.Cluster = name
		record.Enter(state.PhaseIntended, state.Object{Host: uri, Kind: state.KindNetwork, Name: record.Names().Network()})
		if err := recoverVolumes(ctx, hypervisor, &record); err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func ownerIDs(ctx context.Context, hypervisor *vm.Hypervisor, name string) ([]string, error) {
	domains, err := hypervisor.Domains(ctx)
	if err != nil {
		return nil, err
	}
	networks, err := hypervisor.Networks(ctx)
	owners := map[string]string{}
	for _, domain := range domains {
		owners[domain.Owner.ID] = domain.Owner.Cluster
	}
	for _, network := range networks {
		owners[network.Owner.ID] = network.Owner.Cluster
	}
	maps.DeleteFunc(owners, func(_, cluster string) bool { return cluster != name })
	return slices.Sorted(maps.Keys(owners)), err
}

// recoverVolumes finds the pool whose volumes carry the cluster's id in their names.
func recoverVolumes(ctx context.Context, hypervisor *vm.Hypervisor, record *state.Record) error {
	pools, err := hypervisor.Pools(ctx)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		volumes, err := hypervisor.Volumes(ctx, pool)
		if err != nil {
			return err
		}
		for _, volume := range volumes {
			if strings.HasPrefix(volume.Name, record.Names().VolumePrefix()) {
				record.Libvirt.Pool = pool
				record.Enter(state.PhaseMade, state.Object{Host: record.Libvirt.URI, Kind: state.KindVolume, Name: volume.Name, Pool: pool})
			}
		}
	}
	return nil
}

// labAtHand is as much of lab.yaml as can be read, for a cluster whose record cannot say where libvirt is.
func (o Options) labAtHand() *labconfig.Lab {
	path := o.Lab
	if path == "" {
		path = findYAML(filepath.Dir(o.fileAtHand()), "lab")
	}
	if path == "" {
		return labconfig.Default()
	}
	lab, _ := labconfig.Load(path)
	return lab
}
