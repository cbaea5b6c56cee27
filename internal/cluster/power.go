package cluster

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Stop shuts the nodes down, or with force cuts their power, and then stops the services.
func Stop(ctx context.Context, o Options, force bool) (report.Summary, error) {
	held, err := o.take(ctx, "stop")
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	record := held.cluster.Record()
	if generation := record.Generation; generation.Frozen() && generation.BootstrapComplete.IsZero() && record.Stopped.IsZero() {
		if err := o.ask("Bootstrap has not finished, and may not be able to after a stop. Stop anyway?"); err != nil {
			return report.Summary{}, err
		}
	}
	if slices.ContainsFunc(record.Plan.Members(), func(n report.Node) bool { return n.External }) {
		o.emit(report.Event{Type: report.EventNote, Message: "the external machines are yours to shut down; the services stay, for them"})
	}
	startBy := held.world.StartBy(ctx)
	outcomes, err := held.stop(ctx, false, append(held.world.StopMachines(force), held.world.StopServices()))
	summary := held.summarise(outcomes)
	summary.Unfinished = record.Generation.NodesComplete.IsZero()
	if record.Generation.Frozen() {
		summary.StartBy = startBy
	}
	return summary, err
}

// stop marks the cluster first, so that nobody takes nodes that go off for a fault.
func (h *holding) stop(ctx context.Context, resume bool, list []engine.Step) ([]report.Step, error) {
	// A full disk must not keep a cluster running.
	_ = h.cluster.Update(func(r *state.Record) {
		if r.Resume = resume; r.Stopped.IsZero() {
			r.Stopped = time.Now().UTC()
		}
	})
	return engine.Run(ctx, list, h.emitStep)
}

// Start brings an installed cluster back, and waits until it is healthy.
func Start(ctx context.Context, o Options) (report.Summary, error) {
	held, err := o.take(ctx, "start")
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	if err := held.requireInstalled(); err != nil {
		return report.Summary{}, err
	}
	if err := held.adoptSizes(); err != nil {
		return report.Summary{}, err
	}
	return held.start(ctx, nil)
}

func (h *holding) requireInstalled() error {
	record := h.cluster.Record()
	unbooted := func(node report.Node) bool { return record.Generation.Boots[node.Name].At.IsZero() }
	if record.Generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.Members(), unbooted) {
		return report.Errorf(report.KindUsage, "cluster %s has not finished installing", record.Plan.Cluster).WithRemedy("Run `upikit up`, which starts it and goes on.")
	}
	return nil
}

// adoptSizes takes from the files what a start can apply and that loses nothing.
func (h *holding) adoptSizes() error {
	return h.cluster.Update(func(r *state.Record) {
		r.Plan.Nodes = slices.Clone(r.Plan.Nodes)
		for i, node := range r.Plan.Nodes {
			if asked, planned := h.asked.Node(node.Name); planned {
				node.CPUs, node.MemoryMiB = asked.CPUs, asked.MemoryMiB
				if len(asked.ExtraDisksGiB) > len(node.ExtraDisksGiB) {
					node.ExtraDisksGiB = asked.ExtraDisksGiB
				}
				r.Plan.Nodes[i] = node
			}
		}
	})
}

// start adds its steps to those done before.
func (h *holding) start(ctx context.Context, before []report.Step) (report.Summary, error) {
	outcomes, err := h.converge(ctx, h.world.Start())
	if err != nil {
		classified := report.Classify(err, report.KindOther)
		if classified.Remedy == "" {
			classified.Remedy = "`upikit why` names the likely cause, and `upikit start` goes on waiting."
		}
		return report.Summary{}, classified
	}
	return h.summariseRunning(ctx, append(before, outcomes...)), nil
}

// HostBoot starts a cluster whose lab.yaml asks for that, unless another command has it.
func HostBoot(ctx context.Context, o Options) error {
	cluster, err := o.existing()
	if err != nil {
		return err
	}
	if in, _ := o.readIfAble(cluster.Record()); !in.lab.Autostart {
		return nil
	}
	// `up` starts the unit as it installs it, and then has the cluster in hand.
	if _, err := Start(ctx, o); err != nil && report.Classify(err, report.KindOther).Kind != report.KindBusy {
		return err
	}
	return nil
}

// HostShutdown shuts the nodes down. It takes no lock, since the host will not wait for whoever has it.
func HostShutdown(ctx context.Context, o Options) error {
	cluster, err := o.existing()
	if err != nil {
		return err
	}
	record := cluster.Record()
	// libvirt exits when it is idle, and systemd starts no daemon during a shutdown.
	if !host.MayRunDomainOf(host.DomainStatusDir, record.ID) {
		record = withoutLocalHypervisor(record)
	}
	libvirt := connect(ctx, record.Libvirt.URI)
	defer libvirt.close()
	world := &steps.World{State: state.View(cluster.Paths, record), Libvirt: libvirt.at, Emit: o.emit}
	_, err = engine.Run(ctx, world.StopMachines(false), o.emitStep)
	return err
}

// withoutLocalHypervisor returns a copy of the record that leads to no connection to this host's libvirt.
func withoutLocalHypervisor(record state.Record) state.Record {
	nodeIsLocal := func(node report.Node) bool { return isLocalLibvirt(node.Host) }
	record.Plan.Nodes = slices.DeleteFunc(slices.Clone(record.Plan.Nodes), nodeIsLocal)
	record.Leaving = slices.DeleteFunc(slices.Clone(record.Leaving), nodeIsLocal)
	record.Ledger = slices.DeleteFunc(slices.Clone(record.Ledger), func(object state.Object) bool { return isLocalLibvirt(object.Host) })
	if isLocalLibvirt(record.Libvirt.URI) {
		record.Libvirt.URI = ""
	}
	return record
}

// isLocalLibvirt is false for a socket outside libvirt's own directory, which may be forwarded from another host.
func isLocalLibvirt(uri string) bool {
	parsed, err := url.Parse(uri)
	if err != nil || report.Remote(uri) {
		return false
	}
	socket := parsed.Query().Get("socket")
	return socket == "" || path.Dir(strings.TrimPrefix(socket, "/var")) == "/run/libvirt"
}
