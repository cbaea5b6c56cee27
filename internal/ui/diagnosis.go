package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Diagnosis prints where each node is, then the findings, and last the verdict.
func Diagnosis(w io.Writer, d report.Diagnosis) {
	if d.Status != nil {
		Status(w, *d.Status)
		fmt.Fprintln(w)
	}
	if len(d.Findings) > 0 {
		Findings(w, d.Findings)
		fmt.Fprintln(w)
	}
	Line(w, "%s", d.Summary)
	for _, next := range d.Next {
		remedy(w, next)
	}
}
