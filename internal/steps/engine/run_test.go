package engine

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/upikit/upikit/report"
)

func pending(id ID, apply func(context.Context) error, needs ...ID) Step {
	return Step{ID: id, Needs: needs, Kind: report.KindHost, Apply: apply, Check: func(context.Context) Result { return Pending("work") }}
}

func ignoreStep(report.Step) {}

func blockUntilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func mustNotRun(t *testing.T) func(context.Context) error {
	return func(context.Context) error {
		t.Error("a step ran that must not run")
		return nil
	}
}

func wantStates(t *testing.T, outcomes []report.Step, want ...report.StepState) {
	t.Helper()
	if !slices.EqualFunc(outcomes, want, func(o report.Step, s report.StepState) bool { return o.State == s }) {
		t.Errorf("outcomes are %v, want the states %v", outcomes, want)
	}
}

func TestStepsWaitForDependenciesAndOtherwiseRunInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		timed := func(id ID, starts, takes time.Duration, needs ...ID) Step {
			return pending(id, func(context.Context) error {
				if at := time.Since(began); at != starts {
					t.Errorf("%s started at %s, want %s", id, at, starts)
				}
				time.Sleep(takes)
				return nil
			}, needs...)
		}
		outcomes, err := Run(t.Context(), []Step{
			timed("a", 0, time.Second), timed("b", 0, 3*time.Second, "absent"),
			timed("c", time.Second, time.Second, "a"), timed("d", 3*time.Second, 0, "b", "c"),
		}, ignoreStep)
		if err != nil || outcomes[1].Seconds != 3 {
			t.Errorf("got %v, %v", outcomes, err)
		}
	})
}

func TestFailureStopsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("no space")
		done := Step{ID: "done", Check: func(context.Context) Result { return Done() }, Apply: mustNotRun(t), Undo: mustNotRun(t)}
		failing := pending("image", func(context.Context) error { time.Sleep(time.Second); return cause }, "done")
		outcomes, err := Run(t.Context(), []Step{done, failing, pending("parallel", blockUntilCancelled), pending("after", mustNotRun(t), "image")}, ignoreStep)
		wantStates(t, outcomes, report.StepDone, report.StepFailed, report.StepStopped, report.StepPending)
		if !errors.Is(err, cause) || err.Error() != "image: no space" || report.Classify(err, report.KindOther).Kind != report.KindHost {
			t.Errorf("got %v", err)
		}
	})
}

func TestConflictIsNotAppliedAndKeepsItsKind(t *testing.T) {
	blocked := pending("a", mustNotRun(t))
	blocked.Check = func(context.Context) Result {
		return Merge(Drifted("one"), Conflict(report.Errorf(report.KindConfig, "two").WithRemedy("remedy")), Pending("three"))
	}
	checked := Check(t.Context(), []Step{blocked})
	wantStates(t, checked, report.StepConflict)
	if !slices.Equal(checked[0].Reasons, []string{"one", "two", "three"}) {
		t.Errorf("reasons are %v", checked[0].Reasons)
	}
	_, err := Run(t.Context(), []Step{blocked}, ignoreStep)
	if got := report.Classify(err, report.KindOther); got.Kind != report.KindConfig || got.Remedy != "remedy" {
		t.Errorf("got %+v", got)
	}
}

func TestCancelBetweenStepsIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcomes, err := Run(ctx, []Step{pending("a", func(context.Context) error { cancel(); return nil }), pending("b", mustNotRun(t), "a")}, ignoreStep)
	wantStates(t, outcomes, report.StepApplied, report.StepPending)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTimeoutFailsTheStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var reported []report.Step
		_, _ = Run(ctx, []Step{pending("a", blockUntilCancelled)}, func(s report.Step) { reported = append(reported, s) })
		wantStates(t, reported, report.StepRunning, report.StepFailed)
	})
}

func TestCycleIsRefused(t *testing.T) {
	if _, err := Run(t.Context(), []Step{pending("a", mustNotRun(t), "b"), pending("b", mustNotRun(t), "a")}, ignoreStep); err == nil {
		t.Error("a cycle was accepted")
	}
}

func TestUndoRunsInReverseAndContinuesAfterFailures(t *testing.T) {
	cause := errors.New("in use")
	outcomes, err := Undo(t.Context(), []Step{
		{ID: "first", Undo: func(context.Context) error { return nil }},
		{ID: "leaves-nothing"},
		{ID: "last", Undo: func(context.Context) error { return cause }},
	}, ignoreStep)
	wantStates(t, outcomes, report.StepFailed, report.StepUndone)
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
