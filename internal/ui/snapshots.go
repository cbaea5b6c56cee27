package ui

import (
	"io"
	"strings"

	"github.com/upikit/upikit/report"
)

// Snapshots prints a cluster's snapshots.
func Snapshots(w io.Writer, snapshots []report.Snapshot) {
	if len(snapshots) == 0 {
		Line(w, "There are no snapshots.")
		return
	}
	rows := [][]string{{"SNAPSHOT", "KIND", "SIZE", "CREATED", "RESTORE BEFORE", "RELEASE", "NODES"}}
	for _, s := range snapshots {
		rows = append(rows, []string{
			s.Name, string(s.Kind), choose(s.Bytes > 0, size(s.Bytes), "unknown"), s.Created.Local().Format(timeLayout),
			s.StartBy.Local().Format(timeLayout), s.Release, strings.Join(s.Nodes, ", "),
		})
	}
	table(w, rows)
	Line(w, "")
	Line(w, "A long-lived certificate in each snapshot expires at its RESTORE BEFORE time. If you restore it later, the cluster may not recover.")
}
