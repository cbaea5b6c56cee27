package engine

import (
	"fmt"

	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Reporter receives a command's progress events. It is called from several goroutines.
type Reporter func(report.Event)

// Note reports something that a step has done. The id is "" for the command itself.
func (r Reporter) Note(id ID, format string, args ...any) {
	r(report.Event{Type: report.EventNote, StepID: string(id), Message: fmt.Sprintf(format, args...)})
}

// Warn reports a problem that does not stop the command.
func (r Reporter) Warn(id warning.ID, message, remedy string) {
	r.Findings(warning.New(id, message, remedy))
}

// Findings reports each finding.
func (r Reporter) Findings(findings ...report.Finding) {
	for _, finding := range findings {
		r(report.Event{Type: report.EventFinding, Finding: &finding})
	}
}

// Step reports a change in a step's state.
func (r Reporter) Step(outcome report.Step) {
	r(report.Event{Type: report.EventStep, StepID: outcome.ID, Step: &outcome})
}

// Transfer reports the progress of a download or an upload.
func (r Reporter) Transfer(transfer report.Transfer) {
	r(report.Event{Type: report.EventTransfer, Transfer: &transfer})
}

// Waiting returns a function that reports what a step is waiting for.
func (r Reporter) Waiting(id ID) func(string) {
	return func(message string) { r(report.Event{Type: report.EventWaiting, StepID: string(id), Message: message}) }
}
