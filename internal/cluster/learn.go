package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/teach"
	"github.com/upikit/upikit/report"
)

// Learn checks a student's work against the real world, records the steps that are done, and
// gives the next. With help it first does that step for them. It holds the cluster only meanwhile.
func Learn(ctx context.Context, o Options, help bool) (report.Course, error) {
	c := begin(ctx, o)
	defer c.close()
	s, install, err := c.openAndPlan(ctx, "learn")
	if err != nil {
		return report.Course{}, err
	}
	defer s.release()
	if s.cluster.Record().Plan.Spread() {
		return report.Course{}, errSpread("learn")
	}
	if err := teach.Enrol(s.cluster); err != nil {
		return report.Course{}, err
	}
	standing := report.Course{Cluster: s.cluster.Record().Plan.Cluster, Directory: s.cluster.Hand()}
	course, err := prepare(ctx, install)
	for err == nil {
		// The list itself changes as steps are done.
		next := slices.IndexFunc(course.Tutorials, func(t teach.Tutorial) bool {
			return !slices.ContainsFunc(standing.Steps, func(s report.Step) bool { return s.ID == string(t.ID) })
		})
		if next < 0 {
			break
		}
		tutorial := course.Tutorials[next]
		outcome := report.Step{ID: string(tutorial.ID), Title: tutorial.Title, State: report.StepPending}
		if standing.Lesson == nil {
			var changed bool
			standing.Missing, changed, err = s.assess(ctx, tutorial)
			if err == nil && help && len(standing.Missing) > 0 {
				standing.Missing, help, changed = nil, false, true
				err = s.doFor(ctx, tutorial)
			}
			if err == nil && changed {
				course, err = prepare(ctx, install)
			}
			if len(standing.Missing) > 0 {
				standing.Lesson, outcome.Reasons = &tutorial.Lesson, standing.Missing
			} else {
				outcome.State = report.StepDone
				s.report.Step(outcome)
			}
		}
		standing.Steps = append(standing.Steps, outcome)
	}
	return standing, err
}

// prepare writes the lessons again, since each depends on how the earlier steps were done.
func prepare(ctx context.Context, install steps.Install) (teach.Course, error) {
	course, err := teach.CurrentCourse(ctx, install)
	if err != nil {
		return course, err
	}
	return course, teach.LayOut(install.State, course.Given)
}

// assess says what is missing from a step, and adopts the student's work if nothing is.
func (s *session) assess(ctx context.Context, tutorial teach.Tutorial) (missing []string, adopted bool, err error) {
	// The host is checked once, and not at every look.
	if tutorial.ID == stepid.Doctor && s.cluster.Record().Release.Name != "" {
		return nil, false, nil
	}
	switch result := tutorial.Check(ctx); result.State {
	case report.StepDone:
		return nil, false, nil
	case report.StepUnknown:
		return nil, false, result.Err
	case report.StepConflict:
		conflict := report.Classify(result.Err, tutorial.Kind)
		return []string{strings.TrimSpace(conflict.Message + ". " + conflict.Remedy)}, false, nil
	}
	if missing, err = tutorial.Review(ctx); err != nil || len(missing) > 0 {
		return missing, false, err
	}
	return nil, true, tutorial.Adopt(ctx)
}

func (s *session) doFor(ctx context.Context, tutorial teach.Tutorial) error {
	if _, err := s.converge(ctx, []engine.Step{tutorial.Step}); err != nil {
		return err
	}
	if s.cluster.Record().Generation.AnyNodeBooted() && !s.cluster.Record().StudentServes {
		return nil
	}
	// The student may yet run the web server.
	return services.Stage(s.cluster)
}
