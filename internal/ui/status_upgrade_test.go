package ui

import (
	"regexp"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestTheStatusShowsAnUpgradeAndItsStalls(t *testing.T) {
	var out strings.Builder
	Status(&out, report.Status{Upgrade: &report.UpgradeStatus{To: "4.21.0", Progress: "1 of 2 nodes", Stalls: []string{"a\x1b budget"}}})
	want := regexp.MustCompile(`\nUpgrade +to 4.21.0: 1 of 2 nodes\n +stalled: a.* budget\n`)
	if !want.MatchString(out.String()) || strings.Contains(out.String(), "\x1b") {
		t.Errorf("got %q", out.String())
	}
}
