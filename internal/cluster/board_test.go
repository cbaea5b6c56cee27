package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/diagnose/gather"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func TestBoardKeepsTimesAndNoSecrets(t *testing.T) {
	o, record := recordedLab(t)
	cluster, err := o.store().Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	dir, shown := control.Dir(cluster.Serve()), 0
	o.Events = func(report.Event) { shown++ }
	command := func(during func(Options)) control.Progress {
		boarded, end := o.withBoard("up", cluster, nil, []engine.Step{{ID: "image"}, {ID: "wait"}})
		during(boarded)
		end()
		told, err := dir.Report()
		must(t, err)
		return told.Progress
	}

	command(func(o Options) { o.emitStep(report.Step{ID: "image", State: report.StepRunning}) })
	if present(string(dir)) || shown != 1 {
		t.Fatalf("the board made the services' directory, or passed on %d events", shown)
	}
	must(t, dir.WriteConfig(control.Config{Plan: record.Plan}))

	const leak = "GET https://admin:hunter2hunter2@proxy.test failed"
	first := command(func(o Options) {
		o.emitStep(report.Step{ID: "image", State: report.StepApplied, Seconds: 61})
		o.emitStep(report.Step{ID: "wait", State: report.StepRunning})
		o.waiting("wait")(leak)
		o.emitStep(report.Step{ID: "wait", State: report.StepFailed, Seconds: 5})
	})
	if detail := first.Steps[1].Detail; !first.Ended || time.Since(first.Steps[0].Started) < time.Minute || !strings.Contains(detail, "proxy.test") || strings.Contains(detail, "hunter2") {
		t.Errorf("the first command left %+v", first)
	}
	second := command(func(o Options) { o.emitStep(report.Step{ID: "image", State: report.StepDone, Seconds: 0.1}) })
	if second.Steps[0] != first.Steps[0] || second.Steps[1].State != report.StepPending {
		t.Errorf("the second command left %+v", second)
	}

	page, began := newSights(t.Context(), DefaultStateDir, cluster), time.Now().Add(-time.Hour).UTC()
	finding := diagnose.Finding{Finding: report.Finding{ID: "fault", Evidence: []string{leak}}}
	page.told[keyOf(finding)] = began
	page.write(diagnose.Evidence{Status: report.Status{Operators: []report.Operator{{Message: leak}}}}, gather.Redactor(cluster).String, []diagnose.Finding{finding})
	told, err := dir.Report()
	must(t, err)
	if got := told.Sight.Findings[0]; !got.Since.Equal(began) || strings.Contains(got.Evidence[0]+told.Sight.Status.Operators[0].Message, "hunter2") {
		t.Errorf("the sight is %+v", told.Sight)
	}
}
