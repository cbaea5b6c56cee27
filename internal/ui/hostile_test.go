package ui

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// Untrusted text reaches the terminal in two ways: a DNS name in the evidence of a finding,
// and a condition's message in an operator status or a wait event.
func TestNamesAndConditionsAreEscaped(t *testing.T) {
	const text = "<b>\x1b]0;title\a\u009b2J\u202e\r\nforged"
	finding := report.Finding{Evidence: []string{text}}
	status := report.Status{Operators: []report.Operator{{Degraded: true, Message: text}}}
	for name, show := range map[string]func(io.Writer){
		"why's finding": func(w io.Writer) { Diagnosis(w, report.Diagnosis{Findings: []report.Finding{finding}}) },
		"why's status":  func(w io.Writer) { Diagnosis(w, report.Diagnosis{Status: &status}) },
		"why's summary": func(w io.Writer) { Diagnosis(w, report.Diagnosis{Summary: text}) },
		"up's finding":  func(w io.Writer) { PlainProgress(w).Show(report.Event{Type: report.EventFinding, Finding: &finding}) },
		"up's wait":     func(w io.Writer) { PlainProgress(w).Show(report.Event{Type: report.EventWaiting, Message: text}) },
	} {
		var out bytes.Buffer
		show(&out)
		if got := out.String(); strings.ContainsAny(got, "\x1b\a\r\u009b\u202e") || strings.Contains(got, "\nforged") || !strings.Contains(got, `<b>\x1b]0;title\a`) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestJSONContainsNoRawControls(t *testing.T) {
	var out strings.Builder
	if err := JSON(&out, "é\u009b31m\u202e\U000e0001"); err != nil || out.String() != `"é\u009b31m\u202e\udb40\udc01"`+"\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
