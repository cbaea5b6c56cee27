package warning

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestOnlyAcceptedWarningsAreHidden(t *testing.T) {
	findings := []report.Finding{
		New("memory", "accepted", ""),
		New(Undersized, "not accepted", ""),
		{Severity: report.SeverityError, ID: "memory", Message: "an error"},
	}
	var left []string
	for _, finding := range (Accepted{"memory"}).Filter(findings) {
		left = append(left, finding.Message)
	}
	if want := []string{"not accepted", "an error"}; !slices.Equal(left, want) {
		t.Errorf("got %q, want %q", left, want)
	}
}

func TestNoIDIsListedTwice(t *testing.T) {
	sorted := slices.Sorted(slices.Values(All()))
	if len(slices.Compact(sorted)) != len(All()) {
		t.Errorf("an id is listed twice in %v", All())
	}
}
