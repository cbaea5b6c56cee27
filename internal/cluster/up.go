package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/teach"
	"github.com/upikit/upikit/report"
)

// UpOptions lets Up pause or stop early. With the zero value, Up runs every step.
type UpOptions struct {
	// Until is the id of the last step to run.
	Until string
	// Pause is called before each step that has work to do. It returns true to continue.
	Pause func(context.Context, report.Lesson) bool
}

var errPaused = errors.New("stopped at a pause")

// Up installs the cluster. After a failure it keeps everything, and the next call resumes the installation.
func Up(ctx context.Context, o Options, pace UpOptions) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	if err := checkStepID(pace.Until); err != nil {
		return report.Summary{}, err
	}
	return c.up(ctx, "up", pace)
}

// up runs the steps of an install for the named command.
func (c *command) up(ctx context.Context, name string, pace UpOptions) (report.Summary, error) {
	s, install, err := c.openAndPlan(ctx, name)
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	return s.runUp(ctx, install, pace)
}

func (s *session) runUp(ctx context.Context, install steps.Install, pace UpOptions) (report.Summary, error) {
	s.outcome.ResumeWith(progress.ResumeUp)
	// Hooks and kustomizations use oc.
	fetchUpgradedClient(ctx, s)
	if pace.Pause == nil {
		install = install.WithEarlyAddons(engine.ID(pace.Until))
	}
	all := install.Up()
	list := steps.Until(all, engine.ID(pace.Until))
	if pace.Pause != nil {
		list = engine.OneByOne(list, func(ctx context.Context, next engine.Step) error {
			course, err := teach.CurrentCourse(ctx, install)
			if err != nil {
				return err
			}
			i := slices.IndexFunc(course.Tutorials, func(t teach.Tutorial) bool { return t.ID == next.ID })
			// The steps that resume a suspended cluster are not a part of an install, and have no lesson.
			if i >= 0 && !pace.Pause(ctx, course.Tutorials[i].Lesson) {
				return cmp.Or(ctx.Err(), errPaused)
			}
			return nil
		})
	}
	outcomes, err := s.converge(ctx, list)
	if err != nil {
		return report.Summary{}, withResumeRemedy(err)
	}
	outcomes = slices.DeleteFunc(outcomes, func(s report.Step) bool { return s.State == report.StepPending })
	if len(outcomes) == len(all) {
		return s.summariseRunning(ctx, outcomes), nil
	}
	summary := s.summarise(outcomes)
	summary.Next = string(all[len(outcomes)].ID)
	if manifests := s.cluster.Current().Manifests(); !s.cluster.Record().Generation.AnyNodeBooted() && config.Exists(manifests) {
		summary.Manifests = manifests
	}
	return summary, nil
}

// withResumeRemedy adds advice on how to resume to an error that has no remedy.
func withResumeRemedy(err error) error {
	classified := report.Classify(err, report.KindOther)
	if classified.Remedy == "" {
		classified.Remedy = "Everything created so far is kept. Run `upikit up` to resume, or `upikit destroy` to delete the cluster."
	}
	return classified
}
