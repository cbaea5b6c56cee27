package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Severity says how much a finding matters.
type Severity string

// The severities, the most severe first.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is a problem or other useful information, and what to do about it.
// It never contains a secret.
type Finding struct {
	Severity Severity `json:"severity"`
	// ID identifies the host check, the diagnosis rule or the warning that produced the finding.
	ID   string `json:"id,omitempty"`
	Node string `json:"node,omitempty"`
	// File, Line, Column and Field locate a finding in an input file. Lines and columns count from 1.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// Evidence is what upikit observed. Since is when it first observed that.
	Evidence []string  `json:"evidence,omitempty"`
	Since    time.Time `json:"since,omitzero"`
}

// String returns the finding on one line, in the file:line:column format that editors understand.
func (f Finding) String() string {
	var parts []string
	switch {
	case f.Line > 0 && f.Column > 0:
		parts = append(parts, fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column))
	case f.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", f.File, f.Line))
	case f.File != "":
		parts = append(parts, f.File)
	}
	label := string(f.Severity)
	if f.ID != "" {
		label += " [" + f.ID + "]"
	}
	parts = append(parts, label)
	if f.Node != "" {
		parts = append(parts, f.Node)
	}
	if f.Field != "" {
		parts = append(parts, f.Field)
	}
	return strings.Join(append(parts, f.Message), ": ")
}

// HasErrors reports whether any finding is an error.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityError })
}
