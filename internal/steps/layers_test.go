package steps

import (
	"slices"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestVolumesLastWhileAnythingRestsOnThem(t *testing.T) {
	node := report.Node{Name: "n", Role: report.RoleMaster, Boot: report.BootLive}
	record := state.Record{ID: "i", Plan: report.Plan{Cluster: "c", Nodes: []report.Node{node}}}
	// start makes the current layer and sweeps, as a start does.
	start := func(want ...string) {
		t.Helper()
		m := machine{Node: node, record: record}
		record.Enter(state.PhaseMade, m.volumeObjects(m.lastingVolumeNames())...)
		gone, _ := unneeded(state.View("", record).Record(), nil)
		record.Strike(func(o state.Object) bool { return slices.Contains(gone, o) })
		var have []string
		for _, object := range record.Ledger {
			have = append(have, object.Name)
		}
		if !slices.Equal(have, want) {
			t.Errorf("the volumes are %v, want %v", have, want)
		}
	}
	const plain = "c-i-n.qcow2"
	start(plain)
	record.Freeze("first", time.Time{}, []string{plain})
	record.Freeze("killed before its layer was made", time.Time{}, []string{plain})
	start(plain, "c-i-n.layer2.qcow2")
	record.Freeze("second", time.Time{}, []string{plain})
	start(plain, "c-i-n.layer2.qcow2", "c-i-n.layer3.qcow2")
	record = record.Renewed()
	start(plain, "c-i-n.layer2.qcow2", "c-i-n.layer4.qcow2")
	record = record.Restored(record.Snapshots[1])
	record.Snapshots = nil
	start(plain, "c-i-n.layer5.qcow2")
	record = record.Renewed()
	start("c-i-n.layer6.qcow2")
}
