package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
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
	if err := checkStepID(pace.Until); err != nil {
		return report.Summary{}, err
	}
	held, err := o.hold(ctx, "up")
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	return held.up(ctx, pace)
}

func (h *holding) up(ctx context.Context, pace Pace) (report.Summary, error) {
	all := h.world.Up()
	list := until(all, pace.Until)
	if pace.Pause != nil {
		list = engine.OneByOne(list, func(ctx context.Context, s engine.Step) error {
			course, err := h.world.Course(ctx)
			if err == nil && !pace.Pause(ctx, course.Tutorials[slices.IndexFunc(course.Tutorials, func(t steps.Tutorial) bool { return t.ID == s.ID })].Lesson) {
				err = cmp.Or(ctx.Err(), errPaused)
			}
			return err
		})
	}
	outcomes, err := h.converge(ctx, list)
	if err != nil && !errors.Is(err, errPaused) {
		return report.Summary{}, resumable(err)
	}
	outcomes = slices.DeleteFunc(outcomes, func(s report.Step) bool { return s.State == report.StepPending })
	if len(outcomes) == len(all) {
		return h.summariseRunning(ctx, outcomes), nil
	}
	summary := h.summarise(outcomes)
	summary.Next = all[len(outcomes)].ID
	if manifests := h.cluster.Current().Manifests(); !h.cluster.Record().Generation.Frozen() && present(manifests) {
		summary.Manifests = manifests
	}
	return summary, nil
}

// checkedInputs reads the files and, while an install can still use them, those that they name.
func (o Options) checkedInputs(ctx context.Context, record state.Record) (inputs, error) {
	in, err := o.read(record)
	if err != nil {
		return in, err
	}
	built, _, err := o.plan(in, record, nil)
	if err != nil || record.Generation.Frozen() {
		return in, err
	}
	warnings, err := checkExtras(ctx, in, built)
	if !o.Quiet {
		o.emitFindings(warnings)
	}
	return in, err
}

// resumable says how to go on, where an error has no better advice.
func resumable(err error) error {
	classified := report.Classify(err, report.KindOther)
	if classified.Remedy == "" {
		classified.Remedy = "Everything made so far is kept. `upikit up` resumes, and `upikit destroy` removes it."
	}
	return classified
}
