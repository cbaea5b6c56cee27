package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/teach/export"
)

func TestExplainRemoveWorkersOnlyWhenItApplies(t *testing.T) {
	o, _ := recordedLab(t)
	cluster, err := state.Store(o.StateDir).Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	// Use a socket that does not exist, so that the test never reaches libvirt.
	nowhere := "qemu+unix:///system?socket=" + filepath.Join(t.TempDir(), "none")
	must(t, cluster.Update(func(r *state.Record) {
		r.Libvirt.URI = nowhere
		r.Ledger = nil
	}))
	must(t, os.WriteFile(cluster.Record().Sources.Lab, []byte(`libvirt: {uri: "`+nowhere+`"}`), 0o600))
	wantError(t, checkStepID("manifest"), "no step")
	_, err = Explain(t.Context(), o, "remove-workers")
	wantError(t, err, "step remove-workers does not apply")

	o.Workers = new(0)
	found, err := Explain(t.Context(), o, "remove-workers")
	must(t, err)
	if len(found) != 1 || !strings.Contains(export.PasteableScript(found[0]), "oc adm drain compute0") {
		t.Errorf("the lessons are %+v", found)
	}
}

func TestExplainAcceptsTopics(t *testing.T) {
	l := newMemoryLab(t, labWorkers)
	for word, want := range map[string]string{
		"dns": "services", "DNS": "services", "lb": "services", "load-balancer": "services", "Load balancer": "services",
		"haproxy": "services", "csr": "wait-nodes", "CSRs": "wait-nodes", "ignition": "ignition", "Ignition": "ignition",
		"masters": "control-plane", "wait_install": "wait-install",
	} {
		lessons, err := Explain(t.Context(), l.Options, word)
		if err != nil || len(lessons) != 1 || lessons[0].Step != want {
			t.Errorf("explain %q returned %d lessons and %v, want only the lesson for %s", word, len(lessons), err, want)
		}
	}
	_, err := Explain(t.Context(), l.Options, "No Such")
	wantError(t, err, `no step "No Such"`)
	// Aliases are topics, and --until takes only ids.
	_, err = Up(t.Context(), l.Options, UpOptions{Until: "dns"})
	wantError(t, err, `no step "dns"`)
}

func TestEachAliasBelongsToOneStep(t *testing.T) {
	for id, aliases := range stepAliases {
		for _, alias := range aliases {
			if got := resolveStepAlias(alias); got != string(id) || checkStepID(alias) == nil {
				t.Errorf("%q resolves to %s, want an alias of %s that is not itself a step id", alias, got, id)
			}
		}
	}
}
