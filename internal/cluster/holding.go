package cluster

import (
	"context"
	"errors"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// holding is a cluster whose lock this command has, with its plan settled.
type holding struct {
	Options
	cluster *state.Cluster
	in      inputs
	libvirt *connection
	world   *steps.World
	// endBoard is nil until the plan is settled.
	endBoard func()
}

// hold takes the cluster that the files describe, and records it if it is new.
func (o Options) hold(ctx context.Context, command string) (*holding, error) {
	if err := o.checkFiles(ctx); err != nil {
		return nil, err
	}
	if err := host.RequireRoot(command, "make the network, the machines and the services' address"); err != nil {
		return nil, err
	}
	name, err := o.name()
	if err != nil {
		return nil, err
	}
	h := &holding{Options: o}
	if h.cluster, err = o.store().Open(name, command); err == nil || errors.Is(err, state.ErrNoCluster) {
		h.in, err = o.read(h.cluster.Record())
	}
	if err == nil {
		h.libvirt = connect(ctx, h.in.lab.Libvirt.URI)
		err = o.settlePlan(ctx, h.cluster, h.in, h.libvirt)
	}
	if err != nil {
		h.release()
		return nil, err
	}
	h.Options, h.endBoard = o.withBoard(command, h.cluster, h.in.install, o.world(h.cluster, h.in, h.libvirt).Up())
	h.world = h.Options.world(h.cluster, h.in, h.libvirt)
	return h, nil
}

func (h *holding) release() {
	if h.endBoard != nil {
		h.endBoard()
	}
	if h.libvirt != nil {
		h.libvirt.close()
	}
	if h.cluster != nil {
		h.cluster.Close()
	}
}

// run applies steps, and meanwhile keeps the host awake and watches the nodes for faults.
func (h *holding) run(ctx context.Context, list []step.Step) ([]report.Step, error) {
	defer h.stayAwake(ctx, h.cluster.Record().Plan.Cluster)()
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stopWatching := h.watch(running, h.cluster, h.in, h.libvirt, abort)
	outcomes, err := step.Run(running, list, h.emitStep)
	stopWatching()
	if lost, known := errors.AsType[*report.Error](context.Cause(running)); known && err != nil {
		err = lost
	}
	return outcomes, err
}
