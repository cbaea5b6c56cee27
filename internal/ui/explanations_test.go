package ui

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestStageText(t *testing.T) {
	for want, node := range map[string]report.NodeStatus{
		"off":   {Stage: report.StageOff, Power: "off"},
		"ready": {Stage: report.StageReady, Power: "running"},
		"down, because the VM is paused (stage off)":         {Stage: report.StageOff, Power: "paused"},
		"running, but no further progress has been seen yet": {Stage: report.StageBooting, Power: "running"},
		"received its IP address (stage lease)":              {Stage: report.StageLease, Power: "running"},
	} {
		if got := stageText(node); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStepWithManyActionsCountsTheRest(t *testing.T) {
	for reasons, want := range map[string]string{"a b c d": "a; b; c; and 1 more action", "a b c d e": "a; b; c; and 2 more actions"} {
		if got := stepText(report.Step{State: report.StepRunning, Reasons: strings.Fields(reasons)}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPlanExplainsDriftedOnlyIfAStepHasDrifted(t *testing.T) {
	for state, want := range map[report.StepState]bool{report.StepDrifted: true, report.StepPending: false} {
		var out strings.Builder
		Preview(&out, report.Preview{Steps: []report.Step{{ID: "services", State: state}}})
		if strings.Contains(out.String(), "A drifted step") != want {
			t.Errorf("for a step that is %s, it printed:\n%s", state, &out)
		}
	}
}

func TestCheckupCountsSkippedAndUnknownChecksSeparately(t *testing.T) {
	var out strings.Builder
	Checkup(&out, report.Checkup{Checks: []report.Check{{Status: report.CheckSkipped}, {Status: report.CheckSkipped}, {Status: report.CheckUnknown}}})
	if !strings.Contains(out.String(), "Errors: 0. Warnings: 0. Skipped: 2. Could not check: 1.") {
		t.Errorf("it printed:\n%s", &out)
	}
}
