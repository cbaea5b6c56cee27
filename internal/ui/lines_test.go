package ui

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestARemovalIsPrintedOnlyByTheCommandThatSawItHappen(t *testing.T) {
	for want, stages := range map[bool][]report.Stage{
		true:  {report.StageServing, report.StageRemoved},
		false: {report.StageRemoved, report.StageRemoved},
	} {
		var out strings.Builder
		progress := PlainProgress(&out)
		for _, stage := range stages {
			progress.Show(statusEvent(stage))
		}
		if got := strings.Contains(out.String(), "control0: removed"); got != want {
			t.Errorf("for the stages %v, the log shows:\n%s", stages, out.String())
		}
	}
}

func TestARepeatedNoteIsPrintedOnce(t *testing.T) {
	var out strings.Builder
	progress := PlainProgress(&out)
	for _, message := range []string{"the API is down", "the API is down", "the API is up", "the API is down"} {
		progress.Show(report.Event{Type: report.EventNote, StepID: "wait-nodes", Message: message})
	}
	if got := out.String(); strings.Count(got, "the API is down") != 2 || strings.Count(got, "the API is up") != 1 {
		t.Errorf("the log shows:\n%s", got)
	}
}
