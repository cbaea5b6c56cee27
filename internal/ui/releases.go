package ui

import (
	"io"
	"strings"

	"github.com/upikit/upikit/report"
)

// Releases prints the releases that can be installed.
func Releases(w io.Writer, releases []report.Release) {
	if len(releases) == 0 {
		Line(w, "No releases were found.")
		return
	}
	rows := [][]string{{"RELEASE", "STATUS", "CACHED"}}
	var defects []string
	affected := map[string][]string{}
	for _, r := range releases {
		status := "stable"
		if r.Preview {
			status = "preview"
		}
		if r.KnownBad {
			status = "known bad"
			if affected[r.Defect] == nil {
				defects = append(defects, r.Defect)
			}
			affected[r.Defect] = append(affected[r.Defect], r.Name)
		}
		cached := "no"
		if r.Cached {
			cached = "yes"
		}
		rows = append(rows, []string{r.Name, status, cached})
	}
	table(w, rows)
	for _, defect := range defects {
		Line(w, "")
		Line(w, "In %s: %s.", strings.Join(affected[defect], ", "), defect)
	}
}
