package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Checkup prints a line for every host check, and then each finding with its remedy.
func Checkup(w io.Writer, checkup report.Checkup) {
	if checkup.DefaultPlan {
		fmt.Fprint(w, "No install-config.yaml was found, so the checks use the default cluster.\n\n")
	}
	rows := [][]string{{"CHECK", "RESULT", "DETAIL"}}
	counts := map[report.CheckStatus]int{}
	for _, check := range checkup.Checks {
		counts[check.Status]++
		result := string(check.Status)
		detail := check.Summary
		if check.Status == report.CheckUnknown {
			result = "could not check"
		} else if check.Finding != nil {
			detail = "see below"
		}
		rows = append(rows, []string{check.Name, result, detail})
	}
	table(w, rows)
	for _, finding := range checkup.Findings() {
		fmt.Fprintln(w)
		Findings(w, []report.Finding{finding})
	}
	fmt.Fprintf(w, "\nErrors: %d. Warnings: %d. Skipped: %d. Could not check: %d.\n",
		counts[report.CheckError], counts[report.CheckWarning], counts[report.CheckSkipped], counts[report.CheckUnknown])
}
