package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Findings prints each finding with its cure beneath it.
func Findings(w io.Writer, findings []report.Finding) {
	for _, finding := range findings {
		fmt.Fprintln(w, indented(finding.String(), "    "))
		for _, seen := range finding.Evidence {
			fmt.Fprintln(w, "   | "+indented(seen, "   | "))
		}
		remedy(w, finding.Remedy)
	}
}

// Error prints a failure last, after the findings that explain it.
func Error(w io.Writer, err *report.Error) {
	Findings(w, err.Findings)
	fmt.Fprintln(w, "upikit: "+indented(err.Message, "    "))
	remedy(w, err.Remedy)
}

func remedy(w io.Writer, text string) {
	if text != "" {
		fmt.Fprintln(w, "  -> "+indented(shellOf(w).Complete(text), "     "))
	}
}

func unobserved(w io.Writer, reasons []string) {
	for _, reason := range reasons {
		fmt.Fprintln(w, "Could not look: "+indented(reason, "    "))
	}
}
