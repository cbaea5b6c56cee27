package ui

import (
	"regexp"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestSnapshotsShowTheirKindAndSize(t *testing.T) {
	var out strings.Builder
	Snapshots(&out, []report.Snapshot{{Name: "old", Kind: report.SnapshotDisks}, {Name: "warm", Kind: report.SnapshotMemory, Bytes: 3 << 30}})
	if !regexp.MustCompile(`\nold +disks +unknown .*\nwarm +memory +3(\.0)? GiB `).MatchString(out.String()) {
		t.Errorf("got:\n%s", &out)
	}
}

func TestANodeThatIsBeingResumedIsNotReportedAsDown(t *testing.T) {
	var out strings.Builder
	(&lines{out: &out}).printStatusChanges(report.Event{Status: &report.Status{
		Cluster: report.Cluster{Suspended: true},
		Nodes:   []report.NodeStatus{{Name: "control0", Power: "paused", Stage: report.StageOff}},
	}})
	if out.Len() > 0 {
		t.Errorf("got:\n%s", &out)
	}
}

func TestASuspendedClusterIsNotShownAsStopped(t *testing.T) {
	cluster := report.Cluster{Phase: report.PhaseStopped, Suspended: true}
	var status, list, stop strings.Builder
	Status(&status, report.Status{Cluster: cluster})
	Clusters(&list, []report.Cluster{cluster})
	Stopped(&stop, report.Summary{Suspended: true})
	for _, text := range []string{status.String(), list.String(), stop.String()} {
		if !strings.Contains(text, "suspended") || strings.Contains(text, "stopped") {
			t.Errorf("got:\n%s", text)
		}
	}
}
