package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Findings prints each finding with its evidence and its remedy.
func Findings(w io.Writer, findings []report.Finding) {
	for _, finding := range findings {
		fmt.Fprintln(w, indented(finding.String(), "    "))
		for _, evidence := range finding.Evidence {
			fmt.Fprintln(w, "   | "+indented(evidence, "   | "))
		}
		printRemedy(w, finding.Remedy)
	}
}

// Error prints the findings that explain an error, and then the error and its remedy.
func Error(w io.Writer, err *report.Error) {
	Findings(w, err.Findings)
	fmt.Fprintln(w, "upikit: "+indented(err.Message, "    "))
	printRemedy(w, err.Remedy)
}

func printRemedy(w io.Writer, text string) {
	if text != "" {
		fmt.Fprintln(w, "  -> "+indented(shellOf(w).Complete(text), "     "))
	}
}

// printUnchecked prints what could not be checked. Each reason has the form "subject: cause".
func printUnchecked(w io.Writer, reasons []string) {
	for _, reason := range reasons {
		fmt.Fprintln(w, "Could not check "+indented(reason, "    "))
	}
}
