package cluster

import (
	"context"

	"github.com/upikit/upikit/internal/state"
)

// settlePlan plans against the host and records the result, while no other cluster can choose a subnet.
func (o Options) settlePlan(ctx context.Context, cluster *state.Cluster, in inputs, libvirt *connection) error {
	hypervisor, err := libvirt.get()
	if err == nil && !in.lab.Libvirt.Emulate {
		err = hypervisor.CheckKVM(ctx)
	}
	if err != nil {
		return err
	}
	unlock, err := o.store().LockSubnets(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	record := cluster.Record()
	taken, err := o.claims(ctx, record, libvirt)
	if err != nil {
		return err
	}
	built, warnings, err := o.plan(in, record, taken)
	if err != nil {
		return err
	}
	o.emitFindings(warnings)
	return cluster.Update(func(r *state.Record) { pin(r, in, built) })
}
