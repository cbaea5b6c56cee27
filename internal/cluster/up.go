package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
)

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

	defer o.stayAwake(ctx, name)()
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stopWatching := o.watch(running, cluster, in, libvirt, abort)
	outcomes, err := step.Run(running, o.world(cluster, in, libvirt).Up(), o.emitStep)
	stopWatching()
	if lost, known := errors.AsType[*report.Error](context.Cause(running)); known && err != nil {
		err = lost
	}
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
