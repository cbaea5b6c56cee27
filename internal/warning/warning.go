// Package warning gives every warning an id, and hides the warnings that a user has accepted.
package warning

import (
	"slices"

	"github.com/upikit/upikit/report"
)

// New returns a warning.
func New(id ID, message, remedy string) report.Finding {
	return report.Finding{Severity: report.SeverityWarning, ID: string(id), Message: message, Remedy: remedy}
}

// Accepted is the list under acceptWarnings in lab.yaml.
type Accepted []ID

// Hides reports whether a finding is an accepted warning. An error is never hidden, even if it has an accepted id.
func (a Accepted) Hides(finding report.Finding) bool {
	return finding.Severity == report.SeverityWarning && slices.Contains(a, ID(finding.ID))
}

// Filter returns the findings without the accepted warnings.
func (a Accepted) Filter(findings []report.Finding) []report.Finding {
	return slices.DeleteFunc(slices.Clone(findings), a.Hides)
}
