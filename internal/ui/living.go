package ui

import (
	"io"
	"strings"

	"github.com/upikit/upikit/report"
)

const minute = "2006-01-02 15:04"

// Stopped prints the result of `stop`.
func Stopped(w io.Writer, s report.Summary) {
	Line(w, "Cluster %s is stopped. `upikit start` brings it back.", s.Cluster)
	if !s.StartBy.IsZero() {
		Line(w, "It can stay off until %s, when a certificate expires that it cannot recover by itself.", s.StartBy.Local().Format(minute))
	}
}

// Snapshots prints a cluster's snapshots.
func Snapshots(w io.Writer, snapshots []report.Snapshot) {
	if len(snapshots) == 0 {
		Line(w, "There are no snapshots.")
		return
	}
	rows := [][]string{{"SNAPSHOT", "CREATED", "KEEPS UNTIL", "RELEASE", "NODES"}}
	for _, s := range snapshots {
		rows = append(rows, []string{s.Name, s.Created.Local().Format(minute), s.StartBy.Local().Format(minute), s.Release, strings.Join(s.Nodes, ", ")})
	}
	table(w, rows)
}
