package cluster

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", text)
	}
	message := err.Error()
	for _, finding := range report.Classify(err, report.KindOther).Findings {
		message += "\n" + finding.String()
	}
	if !strings.Contains(message, text) {
		t.Errorf("got %q, want %q", message, text)
	}
}

// recordedLab creates a record of cluster okd with one booted worker, and changes to an empty directory.
func recordedLab(t *testing.T) (Options, state.Record) {
	t.Helper()
	t.Chdir(t.TempDir())
	dir := t.TempDir()
	o := Options{StateDir: t.TempDir(), File: filepath.Join(dir, "install-config.yaml")}
	writeTestFile(t, o.File, string(installconfig.Starter(3, nil)))
	writeTestFile(t, filepath.Join(dir, "lab.yaml"), "workers: {count: 1}")
	var record state.Record
	changeRecord(t, o, func(r *state.Record) {
		r.Generation.Boots["compute0"] = state.Boot{Confirmed: true}
		r.AddToLedger(state.PhaseCreated, state.Object{Kind: state.KindNetwork, Name: r.Names().Network()})
		record = *r
	})
	return Options{StateDir: o.StateDir}, record
}
