package ui

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestInstalledSuggestsTheCacheOnlyWhenItIsOff(t *testing.T) {
	for _, on := range []bool{false, true} {
		var out strings.Builder
		Installed(&out, report.Summary{ImageCache: on, Steps: []report.Step{{ID: "wait-bootstrap", State: report.StepApplied}}})
		if suggested := strings.Contains(out.String(), "cache: true"); suggested == on {
			t.Errorf("with the cache on=%t it printed:\n%s", on, &out)
		}
	}
}

func TestTheCacheIsSuggestedOnlyAfterAnInstall(t *testing.T) {
	var out strings.Builder
	Installed(&out, report.Summary{Changed: true, Steps: []report.Step{
		{ID: "wait-bootstrap", State: report.StepDone}, {ID: "wait-install", State: report.StepApplied},
	}})
	if strings.Contains(out.String(), "cache: true") {
		t.Errorf("it printed:\n%s", &out)
	}
}
