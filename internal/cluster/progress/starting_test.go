package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// Each move adds to those before it, as a `start` after a restore does.
func TestAStartReportsFaultsButNotItsOwnWork(t *testing.T) {
	now := time.Now()
	node := func(name string, role report.Role) diagnose.Node {
		return diagnose.Node{NodeStatus: report.NodeStatus{Name: name, Role: role}, Started: now.Add(-time.Minute)}
	}
	evidence := diagnose.Evidence{Now: now, ServicesDown: true, Nodes: []diagnose.Node{
		node("control0", report.RoleMaster), node("control1", report.RoleMaster), node("compute0", report.RoleWorker),
	}}
	evidence.Status.Phase = report.PhaseInstalled
	power := func(states ...string) {
		for i, state := range states {
			evidence.Nodes[i].Power = state
		}
	}
	pending := NewPendingStarts(steps.StartOutline(state.New()))
	ends := func(id string) { pending.ObserveStep(report.Step{ID: id, State: report.StepApplied}) }
	for _, move := range []struct {
		name string
		do   func()
		want string
	}{
		{"nothing is defined or runs", func() {}, ""},
		{"the services' step ends without them", func() { ends("services") }, "services-down"},
		{"libvirt is silent", func() { evidence.ServicesDown, evidence.LibvirtError = false, "timeout" }, "libvirt-down"},
		{"because it starts a node", func() { pending.ObserveStep(report.Step{ID: "control-plane", State: report.StepRunning}) }, ""},
		{"the nodes are defined and start", func() { evidence.LibvirtError = ""; power("off", "paused", "off") }, ""},
		{"one runs", func() { power("running") }, ""},
		{"and is killed", func() { power("off") }, "vm-off control0"},
		{"the step ends, and another never ran", func() { power("running"); ends("control-plane") }, "vm-paused control1"},
		{"a worker is gone after its step", func() { power("running", "running", ""); ends("workers") }, "vm-missing compute0"},
	} {
		move.do()
		pending.mark(&evidence)
		var found []string
		for _, finding := range diagnose.Cluster(evidence) {
			found = append(found, strings.TrimSpace(finding.ID+" "+finding.Node))
		}
		if got := strings.Join(found, ", "); got != move.want {
			t.Errorf("%s: got %q, want %q", move.name, got, move.want)
		}
	}
}
