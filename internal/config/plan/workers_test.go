package plan

import (
	"testing"

	"github.com/upikit/upikit/report"
)

func wantWorkers(t *testing.T, p report.Plan, count int, source string) {
	t.Helper()
	if got := len(p.WithRole(report.RoleWorker)); got != count || p.WorkersSource != source {
		t.Fatalf("got %d (%s), want %d (%s)", got, p.WorkersSource, count, source)
	}
}

func TestWorkersSourceAcrossCommands(t *testing.T) {
	const overridesLab = "; overrides 2 from workers.count in lab.yaml"
	var pinned *report.Plan
	for _, run := range []struct {
		lab, setBy string
		workers    *int
		count      int
		source     string
	}{
		{count: 2, source: "default"},
		{count: 2, source: "default"},
		{lab: "workers: 2", count: 2, source: "workers.count in lab.yaml"},
		{lab: "workers: 2", setBy: "upikit node add", workers: new(3), count: 3, source: "set by upikit node add" + overridesLab},
		{lab: "workers: 2", count: 3, source: "set by upikit node add" + overridesLab},
		{lab: "workers: 2", setBy: "upikit node remove", workers: new(2), count: 2, source: "set by upikit node remove"},
		{lab: "workers: 2", workers: new(1), count: 1, source: "set by --workers" + overridesLab},
		{lab: "workers: 2", count: 1, source: "set by --workers" + overridesLab},
		{count: 1, source: "set by --workers"},
		{lab: "workers: 4", count: 4, source: "workers.count in lab.yaml"},
		{count: 4, source: "kept from the last upikit up"},
	} {
		in := input(t, base, run.lab)
		in.Workers = run.workers
		in.WorkersSetBy = run.setBy
		in.Pinned = pinned
		pinned = new(mustBuild(t, in))
		wantWorkers(t, *pinned, run.count, run.source)
	}
}

// The released version stores only a sentence, which says --workers even after `node add` or `node remove`.
func TestWorkersSourceOfAReleasedRecord(t *testing.T) {
	for _, c := range []struct {
		stored, lab string
		count       int
		source      string
	}{
		{"--workers", "", 3, sourceUnknownCommand},
		{"--workers", "workers: 2", 2, "workers.count in lab.yaml"},
		{"--workers, over the files' 2", "workers: 2", 3, sourceUnknownCommand + "; overrides 2 from workers.count in lab.yaml"},
		{"--workers, over the files' 2", "workers: 1", 1, "workers.count in lab.yaml"},
		{"--workers, over the files' 2", "", 3, sourceUnknownCommand},
	} {
		pinned := mustBuild(t, input(t, base, "workers: 3"))
		pinned.WorkersSource = c.stored
		// The second run reads what the first one stored.
		for range 2 {
			in := input(t, base, c.lab)
			in.Pinned = new(pinned)
			pinned = mustBuild(t, in)
			wantWorkers(t, pinned, c.count, c.source)
		}
	}
}
