package cluster

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// StepIDs lists every step that `up` can have, in order.
func StepIDs() []string { return steps.IDs() }

func checkStepID(id string) error {
	if ids := StepIDs(); id != "" && !slices.Contains(ids, id) {
		return report.Errorf(report.KindUsage, "there is no step %.40q", id).WithRemedy("The steps are %s.", strings.Join(ids, ", "))
	}
	return nil
}

// until cuts a run short after a step or, if the run has no need of that one, where it would have come.
// With no id it gives them all.
func until(run []engine.Step, id string) []engine.Step {
	ids := StepIDs()
	for _, last := range slices.Backward(ids[:slices.Index(ids, id)+1]) {
		if i := slices.IndexFunc(run, func(s engine.Step) bool { return s.ID == last }); i >= 0 {
			return run[:i+1]
		}
	}
	return run
}
