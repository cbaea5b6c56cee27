package preflight

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
)

func TestReleaseImageIsCheckedOnlyAfterTheReleaseIsPinned(t *testing.T) {
	record := state.Record{Release: state.Release{Asked: "stable", Name: "4.17.0-okd-scos.0"}}
	for asked, due := range map[string]bool{"stable": true, "4.18.0-okd-scos.1": false} {
		cluster := state.View("", record)
		sources := assets.Sources{State: cluster, Lab: &labconfig.Lab{Release: asked}}
		w := Checks{Fleet: machine.Fleet{State: cluster}, Release: assets.Release{Sources: sources}, Skip: []string{"kvm"}}
		names, err := w.dueChecks(t.Context())
		if err != nil || slices.Contains(names, "release-image") != due || slices.Contains(names, "kvm") || !slices.Contains(names, "memory") {
			t.Errorf("with release %s: got %v, %v", asked, names, err)
		}
	}
}
