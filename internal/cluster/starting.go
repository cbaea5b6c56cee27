package cluster

import (
	"sync"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// pendingStarts knows what the running command has yet to start, so that its own work is not reported as a fault.
// A node or the services stop being pending when they are seen to run, or when the step that starts them ends.
type pendingStarts struct {
	mu sync.Mutex
	// unfinished has the state of each of the command's steps that has not ended well.
	unfinished map[string]report.StepState
	// seenRunning has the names of the nodes that have run during this command.
	seenRunning  map[string]bool
	servicesSeen bool
}

func newPendingStarts(list []engine.Step) *pendingStarts {
	p := &pendingStarts{unfinished: map[string]report.StepState{}, seenRunning: map[string]bool{}}
	for _, s := range list {
		p.unfinished[s.ID] = report.StepPending
	}
	return p
}

// observeStep takes each change in a step's state.
func (p *pendingStarts) observeStep(outcome report.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if outcome.State == report.StepDone || outcome.State == report.StepApplied {
		delete(p.unfinished, outcome.ID)
	} else {
		p.unfinished[outcome.ID] = outcome.State
	}
}

// mark sets what is pending in the evidence.
func (p *pendingStarts) mark(evidence *diagnose.Evidence) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servicesSeen = p.servicesSeen || evidence.Status.ServicesRunning
	evidence.ServicesStarting = p.unfinished["services"] != "" && !p.servicesSeen

	evidence.LibvirtBusy = false
	stepOf := map[report.Role]string{report.RoleBootstrap: "bootstrap", report.RoleMaster: "control-plane", report.RoleWorker: "workers"}
	for i, node := range evidence.Nodes {
		if node.Power == "running" {
			p.seenRunning[node.Name] = true
		}
		stepState := p.unfinished[stepOf[node.Role]]
		starting := stepState != "" && !p.seenRunning[node.Name]
		evidence.Nodes[i].Starting = starting
		if starting && stepState == report.StepRunning && !node.External {
			evidence.LibvirtBusy = true
		}
	}
}
