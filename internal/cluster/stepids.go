package cluster

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// StepIDs lists every step that `up` can have, in order.
func StepIDs() []string {
	var ids []string
	for _, id := range stepid.Up() {
		ids = append(ids, string(id))
	}
	return ids
}

func checkStepID(id string) error {
	if ids := StepIDs(); id != "" && !slices.Contains(ids, id) {
		return report.Errorf(report.KindUsage, "there is no step %.40q", id).WithRemedy("The steps are %s.", strings.Join(ids, ", "))
	}
	return nil
}
