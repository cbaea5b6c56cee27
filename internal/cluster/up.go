package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
)

// Pace makes Up stop early. Its zero value does not.
type Pace struct {
	// Until is the id of the last step to run.
	Until string
	// Pause is called before each step that has work to do, and says whether to go on.
	Pause func(context.Context, report.Lesson) bool
}

var errPaused = errors.New("stopped at a pause")

// Up takes the cluster to a finished install. A failure keeps everything, and Up again resumes.
func Up(ctx context.Context, o Options, pace Pace) (report.Summary, error) {
	began := time.Now()
	if err := checkStepID(pace.Until); err != nil {
		return report.Summary{}, err
	}
	held, err := o.hold(ctx, "up")
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	return held.up(ctx, pace, began)
}

func (h *holding) up(ctx context.Context, pace Pace, began time.Time) (report.Summary, error) {
	all := h.world.Up()
	list := step.Until(all, pace.Until)
	if pace.Pause != nil {
		list = step.OneByOne(list, func(ctx context.Context, s step.Step) error {
			course, err := h.world.Course(ctx)
			if err == nil && !pace.Pause(ctx, lessons(course)[slices.Index(StepIDs(), s.ID)]) {
				err = cmp.Or(ctx.Err(), errPaused)
			}
			return err
		})
	}
	outcomes, err := h.run(ctx, list)
	if err != nil && !errors.Is(err, errPaused) {
		return report.Summary{}, resumable(err)
	}
	outcomes = slices.DeleteFunc(outcomes, func(s report.Step) bool { return s.State == report.StepPending })
	record := h.cluster.Record()
	summary := summarise(record, outcomes, began)
	if len(outcomes) == len(all) {
		summary.ConsoleURL, summary.Kubeconfig = record.Generation.ConsoleURL, h.cluster.Kubeconfig()
		return summary, nil
	}
	summary.Next = all[len(outcomes)].ID
	if manifests := h.cluster.Current().Manifests(); !record.Generation.Frozen() && present(manifests) {
		summary.Manifests = manifests
	}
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
