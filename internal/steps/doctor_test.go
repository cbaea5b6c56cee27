package steps

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestAnotherChannelAfterBootWarns(t *testing.T) {
	for _, c := range []struct {
		first, now string
		warns      bool
	}{
		{"stable", "ocp:stable", true},
		{"4.17.0-okd-scos.0", "stable", true},
		{"", "Stable", false},
		{"ocp:stable", "", false},
		{"stable", "4.17.0-okd-scos.0", false},
	} {
		record := state.Record{Release: state.Release{Asked: c.first, Name: "4.17.0-okd-scos.0"}}
		record.Generation.Boots = map[string]state.Boot{"bootstrap": {}}
		warned := false
		w := World{State: state.View("", record), Lab: &labconfig.Lab{Release: c.now}, Emit: func(e report.Event) { warned = e.Finding != nil }}
		if got := w.checkRelease(t.Context()); got.State != report.StepDone || warned != c.warns {
			t.Errorf("%+v: got %+v, warned %t", c, got, warned)
		}
	}
}

func TestReleaseImageWaitsForThePin(t *testing.T) {
	record := state.Record{Release: state.Release{Asked: "stable", Name: "4.17.0-okd-scos.0"}}
	for asked, due := range map[string]bool{"stable": true, "4.18.0-okd-scos.1": false} {
		w := World{State: state.View("", record), Lab: &labconfig.Lab{Release: asked}, SkipChecks: []string{"kvm"}}
		names, err := w.dueChecks(t.Context())
		if err != nil || slices.Contains(names, "release-image") != due || slices.Contains(names, "kvm") || !slices.Contains(names, "memory") {
			t.Errorf("asked for %s: got %v, %v", asked, names, err)
		}
	}
}
