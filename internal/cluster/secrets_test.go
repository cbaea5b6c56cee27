package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// The nodes keep a password that has since been taken out of the install-config.
func TestPageHidesWhatTheNodesWereGiven(t *testing.T) {
	o, record := recordedLab(t)
	cluster, err := o.store().Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	manifests := filepath.Join(cluster.Current().Manifests(), "manifests")
	must(t, os.MkdirAll(manifests, 0o700))
	must(t, os.WriteFile(filepath.Join(manifests, "cluster-proxy-01-config.yaml"), []byte("spec: {httpsProxy: 'http://me:swordfish@proxy.test'}"), 0o600))
	dir := control.Dir(cluster.Serve())
	must(t, dir.WriteConfig(control.Config{Plan: record.Plan}))

	boarded, end := o.withBoard("up", cluster, nil, []engine.Step{{ID: "wait"}})
	boarded.emitStep(report.Step{ID: "wait", State: report.StepFailed, Reasons: []string{"the proxy refused swordfish"}})
	end()
	told, err := dir.Report()
	must(t, err)
	if detail := told.Progress.Steps[0].Detail; detail != "the proxy refused [redacted]" {
		t.Errorf("the page is told %q", detail)
	}
}

// Opening a pipe waits for a writer, and the one that fed `up` is gone.
func TestStatusAndWhyAnswerWhenTheInstallConfigWasAPipe(t *testing.T) {
	o, record := recordedLab(t)
	must(t, os.Remove(record.Sources.InstallConfig))
	must(t, syscall.Mkfifo(record.Sources.InstallConfig, 0o600))
	cluster, err := o.store().Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	must(t, cluster.Update(func(r *state.Record) {
		r.Libvirt.URI = "qemu+unix:///system?socket=" + filepath.Join(t.TempDir(), "down")
	}))

	status, err := Status(t.Context(), o)
	if err != nil || !strings.Contains(strings.Join(status.Unobserved, "\n"), "libvirt") {
		t.Errorf("status gives %+v, %v", status, err)
	}
	diagnosis, err := Why(t.Context(), o)
	if err != nil || len(diagnosis.Status.Nodes) != len(status.Nodes) {
		t.Errorf("why gives %+v, %v", diagnosis, err)
	}
}
