package main

import (
	"regexp"
	"sync"

	"github.com/upikit/upikit/report"
)

var digits = regexp.MustCompile(`\d+`)

// warningFilter hides the warnings that an earlier check in the same `learn` session has shown.
// The zero value is ready to use.
type warningFilter struct {
	mu    sync.Mutex
	check int
	// firstShown maps each warning to the number of the check that showed it.
	firstShown map[string]int
}

// nextCheck starts another check. It returns an event handler that passes everything except repeated warnings to show.
func (f *warningFilter) nextCheck(show func(report.Event)) func(report.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.check++
	return func(event report.Event) {
		if event.Type != report.EventFinding || !f.isRepeat(*event.Finding) {
			show(event)
		}
	}
}

// isRepeat records a finding, and reports whether an earlier check has shown it. It is always false for an error.
func (f *warningFilter) isRepeat(finding report.Finding) bool {
	if finding.Severity == report.SeverityError {
		return false
	}
	// Measurements, such as the free memory, change between checks without making it a new warning.
	finding.Message = digits.ReplaceAllString(finding.Message, "0")
	key := finding.String()

	f.mu.Lock()
	defer f.mu.Unlock()
	if first, shown := f.firstShown[key]; shown {
		return first < f.check
	}
	if f.firstShown == nil {
		f.firstShown = map[string]int{}
	}
	f.firstShown[key] = f.check
	return false
}
