package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Verification prints the result of each part of `verify`.
func Verification(w io.Writer, v report.Verification) {
	var rows [][]string
	for _, part := range v.Parts {
		outcome := fmt.Sprintf("ok in %.1f s", part.Seconds)
		if part.Skipped != "" {
			outcome = "skipped: " + part.Skipped
		}
		rows = append(rows, []string{part.Name, outcome})
	}
	table(w, rows)
	Line(w, "The test app responded at %s and has been deleted.", v.URL)
}
