package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/teach/export"
)

func TestExplainAStepThatComesAndGoes(t *testing.T) {
	o, _ := recordedLab(t)
	cluster, err := state.Store(o.StateDir).Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	// No libvirt is to answer.
	nowhere := "qemu+unix:///system?socket=" + filepath.Join(t.TempDir(), "none")
	must(t, cluster.Update(func(r *state.Record) { r.Libvirt.URI, r.Ledger = nowhere, nil }))
	must(t, os.WriteFile(cluster.Record().Sources.Lab, []byte(`libvirt: {uri: "`+nowhere+`"}`), 0o600))
	wantError(t, checkStepID("manifest"), "no step")
	_, err = Explain(t.Context(), o, "remove-workers")
	wantError(t, err, "no need of the step remove-workers")

	o.Workers = new(0)
	found, err := Explain(t.Context(), o, "remove-workers")
	must(t, err)
	if len(found) != 1 || !strings.Contains(export.Paste(found[0]), "oc adm drain compute0") {
		t.Errorf("the lessons are %+v", found)
	}
}
