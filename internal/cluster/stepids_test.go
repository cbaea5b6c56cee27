package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/report"
)

func TestUntil(t *testing.T) {
	fresh := state.Record{}
	exposed := state.Record{Plan: report.Plan{Expose: &report.Expose{}}}
	installed := state.Record{Generation: state.Generation{NodesComplete: time.Now()}}
	shrinking := installed
	shrinking.Leaving = []report.Node{{Name: "compute1"}}
	for _, c := range []struct {
		record   state.Record
		id, want string
	}{
		{fresh, "", "addons"},
		{fresh, "ignition", "ignition"},
		{exposed, "expose", "expose"},
		{fresh, "expose", "services"},
		{shrinking, "remove-workers", "remove-workers"},
		{installed, "remove-workers", "wait-nodes"},
	} {
		must(t, checkStepID(c.id))
		run := until((&steps.World{State: state.View("", c.record)}).Up(), c.id)
		if got := run[len(run)-1].ID; got != c.want {
			t.Errorf("until %q ends with %s, want %s", c.id, got, c.want)
		}
	}
	wantError(t, checkStepID("manifest"), "no step")
}

func TestExplainAStepThatComesAndGoes(t *testing.T) {
	o, _ := recordedLab(t)
	cluster, err := o.store().Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	// No libvirt is to answer.
	nowhere := "qemu+unix:///system?socket=" + filepath.Join(t.TempDir(), "none")
	must(t, cluster.Update(func(r *state.Record) { r.Libvirt.URI, r.Ledger = nowhere, nil }))
	must(t, os.WriteFile(cluster.Record().Sources.Lab, []byte(`libvirt: {uri: "`+nowhere+`"}`), 0o600))
	_, err = Explain(t.Context(), o, "remove-workers")
	wantError(t, err, "no need of the step remove-workers")

	o.Workers = new(0)
	found, err := Explain(t.Context(), o, "remove-workers")
	must(t, err)
	if len(found) != 1 || !strings.Contains(export.Paste(found[0]), "oc adm drain compute0") {
		t.Errorf("the lessons are %+v", found)
	}
}
