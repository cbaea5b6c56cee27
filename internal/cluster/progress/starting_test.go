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

// Each case builds on the previous ones. Together they follow a `start` after a restore.
func TestStartReportsFaultsButNotNodesThatAreStillStarting(t *testing.T) {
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
	finishStep := func(id string) { pending.ObserveStep(report.Step{ID: id, State: report.StepApplied}) }
	for _, change := range []struct {
		name string
		do   func()
		want string
	}{
		{"no VM is defined or running", func() {}, ""},
		{"the services step finishes but the services are down", func() { finishStep("services") }, "services-down"},
		{"libvirt is not responding", func() {
			evidence.ServicesDown = false
			evidence.LibvirtError = "timeout"
		}, "libvirt-down"},
		{"libvirt is busy starting a node", func() { pending.ObserveStep(report.Step{ID: "control-plane", State: report.StepRunning}) }, ""},
		{"the nodes are defined and starting", func() { evidence.LibvirtError = ""; power("off", "paused", "off") }, ""},
		{"one node is running", func() { power("running") }, ""},
		{"that node is killed", func() { power("off") }, "vm-off control0"},
		{"the step finishes but another node never started", func() { power("running"); finishStep("control-plane") }, "vm-paused control1"},
		{"a worker is missing after its step has finished", func() { power("running", "running", ""); finishStep("workers") }, "vm-missing compute0"},
	} {
		change.do()
		pending.mark(&evidence)
		var found []string
		for _, finding := range diagnose.Cluster(evidence) {
			found = append(found, strings.TrimSpace(finding.ID+" "+finding.Node))
		}
		if got := strings.Join(found, ", "); got != change.want {
			t.Errorf("%s: got %q, want %q", change.name, got, change.want)
		}
	}
}
