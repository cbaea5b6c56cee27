package progress

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStepRecorderKeepsTimesAndRedactsSecrets(t *testing.T) {
	cluster := state.View(state.Paths(t.TempDir()), state.New())
	record := cluster.Record()
	dir := control.Dir(cluster.Serve())
	shown := 0
	next := func(report.Event) { shown++ }
	command := func(during func(engine.Reporter)) control.Progress {
		reporter, end := RecordSteps("up", cluster, nil, []engine.Step{{ID: "image"}, {ID: "wait"}}, next)
		during(reporter)
		end()
		written, err := dir.Report()
		must(t, err)
		return written.Progress
	}

	command(func(o engine.Reporter) { o.Step(report.Step{ID: "image", State: report.StepRunning}) })
	if config.Exists(string(dir)) || shown != 1 {
		t.Fatalf("the recorder created the services' directory, or forwarded %d events instead of 1", shown)
	}
	must(t, dir.WriteConfig(control.Config{Plan: record.Plan}))

	const leak = "GET https://admin:hunter2hunter2@proxy.test failed"
	first := command(func(o engine.Reporter) {
		o.Step(report.Step{ID: "image", State: report.StepApplied, Seconds: 61})
		o.Step(report.Step{ID: "wait", State: report.StepRunning})
		o.Waiting("wait")(leak)
		o.Step(report.Step{ID: "wait", State: report.StepFailed, Seconds: 5})
	})
	detail := first.Steps[1].Detail
	redacted := strings.Contains(detail, "proxy.test") && !strings.Contains(detail, "hunter2")
	if !first.Ended || time.Since(first.Steps[0].Started) < time.Minute || !redacted {
		t.Errorf("the first command recorded %+v", first)
	}
	second := command(func(o engine.Reporter) { o.Step(report.Step{ID: "image", State: report.StepDone, Seconds: 0.1}) })
	if second.Steps[0] != first.Steps[0] || second.Steps[1].State != report.StepPending {
		t.Errorf("the second command recorded %+v", second)
	}

	page := newStatusWriter(t.Context(), state.DefaultStore, cluster)
	began := time.Now().Add(-time.Hour).UTC()
	finding := diagnose.Finding{Finding: report.Finding{ID: "fault", Evidence: []string{leak}}}
	page.reported[keyOf(finding)] = began
	page.write(diagnose.Evidence{Status: report.Status{Operators: []report.Operator{{Message: leak}}}}, config.Redactor(cluster, nil).String, []diagnose.Finding{finding})
	written, err := dir.Report()
	must(t, err)
	if got := written.Cluster.Findings[0]; !got.Since.Equal(began) || strings.Contains(got.Evidence[0]+written.Cluster.Status.Operators[0].Message, "hunter2") {
		t.Errorf("the status is %+v", written.Cluster)
	}
}

// The nodes still have a password that was later removed from the install-config.
func TestStatusPageRedactsSecretsFromRenderedManifests(t *testing.T) {
	cluster := state.View(state.Paths(t.TempDir()), state.New())
	record := cluster.Record()
	manifests := filepath.Join(cluster.Current().Manifests(), "manifests")
	must(t, os.MkdirAll(manifests, 0o700))
	must(t, os.WriteFile(filepath.Join(manifests, "cluster-proxy-01-config.yaml"), []byte("spec: {httpsProxy: 'http://me:swordfish@proxy.test'}"), 0o600))
	dir := control.Dir(cluster.Serve())
	must(t, dir.WriteConfig(control.Config{Plan: record.Plan}))

	reporter, end := RecordSteps("up", cluster, nil, []engine.Step{{ID: "wait"}}, func(report.Event) {})
	reporter.Step(report.Step{ID: "wait", State: report.StepFailed, Reasons: []string{"the proxy refused swordfish"}})
	end()
	written, err := dir.Report()
	must(t, err)
	if detail := written.Progress.Steps[0].Detail; detail != "the proxy refused [redacted]" {
		t.Errorf("the page shows %q", detail)
	}
}
