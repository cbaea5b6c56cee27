package cluster

import (
	"os"
	"slices"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestAcceptedWarningsAreNotShownAgain(t *testing.T) {
	const small = "workers: {count: 0}\ncontrolPlane: {memory: 9Gi}\n"
	l := newMemoryLab(t, small)
	var shown []string
	l.Events = func(event report.Event) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if event.Finding != nil {
			shown = append(shown, event.Finding.ID)
		}
	}
	// timesShown counts the warning in the output of validate, plan and up.
	timesShown := func() int {
		shown = nil
		l.must("up")
		_, findings, err := Validate(t.Context(), l.Options)
		must(t, err)
		preview, err := Plan(t.Context(), l.Options)
		must(t, err)
		for _, finding := range append(findings, preview.Findings...) {
			shown = append(shown, finding.ID)
		}
		return len(slices.DeleteFunc(shown, func(id string) bool { return id != "undersized" }))
	}
	if n := timesShown(); n < 2 {
		t.Fatalf("without acceptWarnings the warning was shown %d times", n)
	}
	l.writeLab(small + "acceptWarnings: [undersized, files-unusable]")
	if n := timesShown(); n != 0 {
		t.Errorf("the accepted warning was shown %d times", n)
	}

	// The list is recorded, so it still applies when the files are missing.
	must(t, os.Remove(l.labPath("lab.yaml")))
	shown = nil
	l.must("stop", "start")
	if slices.Contains(shown, "files-unusable") {
		t.Errorf("stop and start showed %v", shown)
	}
}
