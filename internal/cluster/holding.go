package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// holding is a cluster whose lock this command has.
type holding struct {
	Options
	command string
	began   time.Time
	cluster *state.Cluster
	in      inputs
	// asked is the plan that the files give, where the command goes by the recorded one. It may be empty.
	asked   report.Plan
	libvirt *connection
	world   *steps.World
	// endBoard writes the status page's last report, which needs the lock.
	endBoard func()
}

// hold takes the cluster that the files describe, and records their plan.
func (o Options) hold(ctx context.Context, command string) (*holding, error) {
	record, _, err := o.recorded()
	if err == nil {
		// Faulty files are refused before anything is made, the state directory included.
		_, err = o.checkedInputs(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	h, err := o.lock(ctx, command)
	if err != nil {
		return nil, err
	}
	if h.in, err = o.read(h.cluster.Record()); err == nil {
		err = h.agreeToLosses(ctx)
	}
	if err == nil {
		h.libvirt = connect(ctx, h.in.lab.Libvirt.URI)
		err = o.settlePlan(ctx, h.cluster, h.in, h.libvirt)
	}
	if err != nil {
		h.release()
		return nil, err
	}
	h.compose()
	return h, nil
}

// take takes a cluster that exists, as it is recorded. Files that are gone or faulty only warn.
func (o Options) take(ctx context.Context, command string) (*holding, error) {
	if _, err := o.existing(); err != nil {
		return nil, err
	}
	h, err := o.lock(ctx, command)
	if err != nil {
		return nil, err
	}
	if h.in, h.asked = o.readIfAble(h.cluster.Record()); h.asked.Cluster == "" {
		o.emitFindings([]report.Finding{{
			Severity: report.SeverityWarning, Message: "the cluster's files cannot be used, so it goes by what the last `up` recorded", Remedy: "`upikit plan` says what is wrong with them.",
		}})
	}
	h.compose()
	return h, nil
}

// readIfAble gives an empty plan, and the recorded settings, where the files cannot be used.
func (o Options) readIfAble(record state.Record) (inputs, report.Plan) {
	if in, err := o.read(record); err == nil {
		if built, _, err := o.plan(in, record, nil); err == nil {
			return in, built
		}
	}
	lab, settings := labconfig.Default(), record.Settings
	lab.Libvirt.Emulate, lab.Host.NoDNS, lab.Autostart = settings.Emulate, settings.NoDNS, settings.Autostart
	if settings.ManualCSR {
		lab.CSR = "manual"
	}
	return inputs{lab: lab}, report.Plan{}
}

// lock takes the chosen cluster, which may be a new one.
func (o Options) lock(ctx context.Context, command string) (*holding, error) {
	if err := host.RequireRoot(command, "act on the network, the machines and the services"); err != nil {
		return nil, err
	}
	name, err := o.name()
	if err != nil {
		return nil, err
	}
	h := &holding{Options: o, command: command, began: time.Now()}
	if h.cluster, err = o.store().Open(name, command); err != nil && !errors.Is(err, state.ErrNoCluster) {
		h.release()
		return nil, err
	}
	record := h.cluster.Record()
	if h.libvirt = connect(ctx, record.Libvirt.URI); record.Destroying {
		h.release()
		return nil, report.Errorf(report.KindHost, "cluster %s is partly destroyed", name).WithRemedy("Run `upikit destroy` to finish that, then `upikit up`.")
	}
	return h, nil
}

// compose makes the world, once the inputs are known. From here on the status page sees the events too.
func (h *holding) compose() {
	h.Options, h.endBoard = h.withBoard(h.command, h.cluster, h.in.install, h.Options.world(h.cluster, h.in, h.libvirt).Up())
	h.world = h.Options.world(h.cluster, h.in, h.libvirt)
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

// converge applies steps, and meanwhile keeps the host awake and watches the nodes for faults.
func (h *holding) converge(ctx context.Context, list []engine.Step) ([]report.Step, error) {
	if err := h.cluster.Update(func(r *state.Record) { r.Stopped, r.Resume = time.Time{}, false }); err != nil {
		return nil, err
	}
	// Before, for what a killed command left; after, for disks that a node has let go of.
	if err := h.world.Sweep(ctx); err != nil {
		return nil, err
	}
	// A host without logind is left as it is.
	if awake, err := systemd.InhibitSleep(ctx, "Installing cluster "+h.cluster.Record().Plan.Cluster); err == nil {
		defer awake.Close()
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	pending := newPendingStarts(list)
	stopWatching := h.watch(running, h.cluster, h.in, h.libvirt, pending, abort)
	outcomes, err := engine.Run(running, list, func(outcome report.Step) {
		pending.observeStep(outcome)
		h.emitStep(outcome)
	})
	stopWatching()
	if lost, known := errors.AsType[*report.Error](context.Cause(running)); known && err != nil {
		return outcomes, lost
	} else if err != nil {
		return outcomes, err
	}
	return outcomes, h.world.Sweep(ctx)
}

func (h *holding) summarise(outcomes []report.Step) report.Summary {
	record := h.cluster.Record()
	return report.Summary{
		Cluster: record.Plan.Cluster, Release: record.Release.Name, Steps: outcomes,
		Changed: slices.ContainsFunc(outcomes, func(s report.Step) bool { return s.State != report.StepDone }),
		Seconds: time.Since(h.began).Round(time.Millisecond).Seconds(),
	}
}

// summariseRunning also warns of operators that the waits have left in trouble.
func (h *holding) summariseRunning(ctx context.Context, outcomes []report.Step) report.Summary {
	h.emitFindings(operatorWarnings(ctx, h.cluster))
	summary := h.summarise(outcomes)
	generation := h.cluster.Record().Generation
	summary.ConsoleURL, summary.Kubeconfig = generation.ConsoleURL, h.cluster.Kubeconfig()
	summary.ImageCache = generation.Cache.Dir != ""
	return summary
}
