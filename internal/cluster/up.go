package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/observe"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
)

// watchEvery is how often the nodes' stages are looked at while an install runs.
const watchEvery = 2 * time.Second

// Up takes the cluster to a finished install. A failure keeps everything, and Up again resumes.
func Up(ctx context.Context, o Options) (report.Summary, error) {
	began := time.Now()
	if err := o.checkFiles(ctx); err != nil {
		return report.Summary{}, err
	}
	if err := host.RequireRoot("up", "make the network, the machines and the services' address"); err != nil {
		return report.Summary{}, err
	}
	name, err := o.name()
	if err != nil {
		return report.Summary{}, err
	}
	cluster, err := o.store().Open(name, "up")
	if cluster != nil {
		defer cluster.Close()
	}
	if err != nil && !errors.Is(err, state.ErrNoCluster) {
		return report.Summary{}, err
	}
	in, err := o.read(cluster.Record())
	if err != nil {
		return report.Summary{}, err
	}
	libvirt := connect(ctx, in.lab.Libvirt.URI)
	defer libvirt.close()
	if err := o.settlePlan(ctx, cluster, in, libvirt); err != nil {
		return report.Summary{}, err
	}

	stopWatching := o.watch(ctx, &observe.Observer{State: cluster, Libvirt: libvirt.get})
	outcomes, err := step.Run(ctx, o.world(cluster, in, libvirt).Up(), o.emitStep)
	stopWatching()
	if err != nil {
		return report.Summary{}, resumable(err)
	}
	summary := summarise(cluster.Record(), outcomes, began)
	summary.ConsoleURL, summary.Kubeconfig = cluster.Record().Generation.ConsoleURL, cluster.Kubeconfig()
	return summary, nil
}

// checkFiles refuses faulty files before anything is made, the state directory included.
func (o Options) checkFiles(ctx context.Context) error {
	record, _, err := o.recorded()
	if err != nil {
		return err
	}
	if record.Destroying {
		return report.Errorf(report.KindHost, "cluster %s is partly destroyed", record.Plan.Cluster).
			WithRemedy("Run `upikit destroy` to finish that, then `upikit up`.")
	}
	in, err := o.read(record)
	if err != nil {
		return err
	}
	built, _, err := o.plan(in, record, nil)
	if err != nil || record.Generation.Frozen() {
		return err
	}
	return checkExtras(ctx, in, built)
}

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

// watch tells of each change in the nodes' stages and the operators' count, until it is stopped.
func (o Options) watch(ctx context.Context, observer *observe.Observer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		var last report.Status
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchEvery):
			}
			if !observer.State.Record().Generation.Frozen() {
				continue
			}
			status := observer.Status(ctx)
			if ctx.Err() == nil && (!slices.Equal(status.Nodes, last.Nodes) || !slices.Equal(status.Operators, last.Operators)) {
				o.emit(report.Event{Type: report.EventStatus, Status: &status})
			}
			last = status
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

func summarise(record state.Record, outcomes []report.Step, began time.Time) report.Summary {
	return report.Summary{
		Cluster: record.Plan.Cluster, Release: record.Release.Name, Steps: outcomes,
		Changed: slices.ContainsFunc(outcomes, func(s report.Step) bool { return s.State != report.StepDone }),
		Seconds: time.Since(began).Round(time.Millisecond).Seconds(),
	}
}

// resumable says how to go on, where an error has no better advice.
func resumable(err error) error {
	classified := report.Classify(err, report.KindOther)
	if classified.Remedy == "" {
		classified.Remedy = "Everything made so far is kept. `upikit up` resumes, and `upikit destroy` removes it."
	}
	return classified
}
