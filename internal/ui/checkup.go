package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Checkup prints a line for every check of the host, and then the cures.
func Checkup(w io.Writer, checkup report.Checkup) {
	if checkup.DefaultPlan {
		fmt.Fprint(w, "There is no install-config.yaml here, so the host is held against the default cluster.\n\n")
	}
	rows := [][]string{{"CHECK", "RESULT", "DETAIL"}}
	counts := map[report.CheckStatus]int{}
	for _, check := range checkup.Checks {
		counts[check.Status]++
		result, detail := string(check.Status), check.Summary
		if check.Status == report.CheckUnknown {
			result = "could not look"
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
	fmt.Fprintf(w, "\nErrors: %d. Warnings: %d. Could not look: %d.\n", counts[report.CheckError], counts[report.CheckWarning], counts[report.CheckUnknown])
}
