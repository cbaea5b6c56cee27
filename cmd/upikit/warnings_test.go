package main

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestLearnShowsEachWarningOnce(t *testing.T) {
	finding := func(severity report.Severity, message string) report.Event {
		return report.Event{Type: report.EventFinding, Message: message, Finding: &report.Finding{Severity: severity, Message: message}}
	}
	warning := func(message string) report.Event { return finding(report.SeverityWarning, message) }
	failure := finding(report.SeverityError, "no KVM")
	note := report.Event{Type: report.EventNote, Message: "a note"}

	var filter warningFilter
	for i, check := range []struct {
		events []report.Event
		want   []string
	}{
		{
			[]report.Event{warning("10 GiB free"), warning("compute0 is small"), warning("compute1 is small"), failure, note},
			[]string{"10 GiB free", "compute0 is small", "compute1 is small", "no KVM", "a note"},
		},
		{
			[]report.Event{warning("9 GiB free"), warning("compute0 is small"), warning("no NTP"), failure, note},
			[]string{"no NTP", "no KVM", "a note"},
		},
		{[]report.Event{warning("9 GiB free"), warning("no NTP")}, nil},
	} {
		var got []string
		handle := filter.nextCheck(func(event report.Event) { got = append(got, event.Message) })
		for _, event := range check.events {
			handle(event)
		}
		if !slices.Equal(got, check.want) {
			t.Errorf("check %d showed %q, want %q", i+1, got, check.want)
		}
	}
}
