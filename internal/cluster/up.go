package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/teach"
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
	c := begin(ctx, o)
	defer c.close()
	if err := checkStepID(pace.Until); err != nil {
		return report.Summary{}, err
	}
	return c.up(ctx, pace)
}

func (c *command) up(ctx context.Context, pace Pace) (report.Summary, error) {
	s, install, err := c.openAndPlan(ctx, "up")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	return s.runUp(ctx, install, pace)
}

func (s *session) runUp(ctx context.Context, install steps.Install, pace Pace) (report.Summary, error) {
	all := install.Up()
	list := steps.Until(all, engine.ID(pace.Until))
	if pace.Pause != nil {
		list = engine.OneByOne(list, func(ctx context.Context, next engine.Step) error {
			course, err := teach.CurrentCourse(ctx, install)
			if err == nil && !pace.Pause(ctx, course.Tutorials[slices.IndexFunc(course.Tutorials, func(t teach.Tutorial) bool { return t.ID == next.ID })].Lesson) {
				err = cmp.Or(ctx.Err(), errPaused)
			}
			return err
		})
	}
	outcomes, err := s.converge(ctx, list)
	if err != nil && !errors.Is(err, errPaused) {
		return report.Summary{}, resumable(err)
	}
	outcomes = slices.DeleteFunc(outcomes, func(s report.Step) bool { return s.State == report.StepPending })
	if len(outcomes) == len(all) {
		return s.summariseRunning(ctx, outcomes), nil
	}
	summary := s.summarise(outcomes)
	summary.Next = string(all[len(outcomes)].ID)
	if manifests := s.cluster.Current().Manifests(); !s.cluster.Record().Generation.AnyNodeBooted() && config.Present(manifests) {
		summary.Manifests = manifests
	}
	return summary, nil
}

// resumable says how to go on, where an error has no better advice.
func resumable(err error) error {
	classified := report.Classify(err, report.KindOther)
	if classified.Remedy == "" {
		classified.Remedy = "Everything made so far is kept. `upikit up` resumes, and `upikit destroy` removes it."
	}
	return classified
}
