package ui

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/upikit/upikit/report"
)

func TestControlCharactersAreEscaped(t *testing.T) {
	const text = "a\x1b[2J\r\u009b\u202e\nforged"
	for name, show := range map[string]func(io.Writer){
		"line": func(w io.Writer) { Line(w, "%s", text) },
		"error": func(w io.Writer) {
			Error(w, &report.Error{Message: text, Remedy: text, Findings: []report.Finding{{File: text, Message: text, Remedy: text}}})
		},
		"status": func(w io.Writer) {
			Status(w, report.Status{Operators: []report.Operator{{Name: text, Message: text}}, Unobserved: []string{text}})
		},
		"plan": func(w io.Writer) {
			Preview(w, report.Preview{Release: text, Steps: []report.Step{{Reasons: []string{text}}}})
		},
		"summary":  func(w io.Writer) { Installed(w, report.Summary{ConsoleURL: text, Kubeconfig: text}) },
		"progress": func(w io.Writer) { PlainProgress(w).Show(report.Event{Type: report.EventNote, Message: text}) },
		"panel": func(w io.Writer) {
			screen := newLive(w, func() (int, int) { return 200, 24 })
			screen.handle(report.Event{Type: report.EventWaiting, Message: text})
			screen.draw(screen.panel(time.Now()))
		},
	} {
		var out bytes.Buffer
		show(&out)
		if got := out.String(); strings.ContainsAny(got, "\x1b\r\u009b\u202e") || strings.Contains(got, "\nforged") || !strings.Contains(got, `a\x1b[2J`) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func stepEvent(state report.StepState) report.Event {
	return report.Event{Type: report.EventStep, StepID: "image", Step: &report.Step{State: state, Title: "Store the boot image", Reasons: []string{"store it"}, Seconds: 61}}
}

func statusEvent(stage report.Stage) report.Event {
	return report.Event{Type: report.EventStatus, Status: &report.Status{
		Nodes: []report.NodeStatus{{Name: "control0", Stage: stage}}, Operators: []report.Operator{{Settled: true}, {}},
	}}
}

func TestPlainLinesPrintEachChangeOnce(t *testing.T) {
	transfer := func(done int64) report.Event {
		return report.Event{Type: report.EventTransfer, Transfer: &report.Transfer{Name: "disk", Done: done << 30, Total: 4 << 30, Finished: done == 4}}
	}
	var out bytes.Buffer
	began := time.Now()
	progress := newProgress(5*time.Second, (&lines{out: &out, began: began}).handle)
	for i, event := range []report.Event{
		stepEvent(report.StepDone), stepEvent(report.StepRunning), transfer(1), transfer(2), transfer(4), stepEvent(report.StepApplied),
		statusEvent(report.StageDNS), statusEvent(report.StageDNS), statusEvent(report.StageReady),
	} {
		event.Time = began.Add(time.Duration(i) * time.Second)
		progress.Show(event)
	}
	const want = `[00:01] image: store it
[00:02] disk: 25% of 4 GiB
[00:04] disk: 4 GiB, done
[00:05] image: done in 1m1s
[00:06] control0: sending DNS queries (stage dns)
[00:06] operators: 1 of 2 ready
[00:08] control0: ready
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

func TestLivePanelFitsAndErasesItself(t *testing.T) {
	var out bytes.Buffer
	screen := newLive(&out, func() (int, int) { return 30, 3 })
	screen.handle(stepEvent(report.StepRunning))
	screen.handle(statusEvent(report.StageDNS))
	screen.draw(screen.panel(time.Now()))
	drawn := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	if len(drawn) != 2 || !strings.Contains(drawn[1], "control0") || max(ansi.StringWidth(drawn[0]), ansi.StringWidth(drawn[1])) >= 30 {
		t.Fatalf("drew %q", drawn)
	}
	out.Reset()
	screen.handle(stepEvent(report.StepApplied))
	screen.draw(nil)
	if want := "\r" + ansi.CursorUp(2) + ansi.EraseScreenBelow + "[00:00] image: done in 1m1s\n"; out.String() != want || len(screen.running) > 0 {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestOnlyYesConfirms(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "": false, "yet\n": false} {
		if got := Confirm(t.Context(), strings.NewReader(answer), io.Discard, "Sure?"); got != want {
			t.Errorf("%q returned %t", answer, got)
		}
	}
}
