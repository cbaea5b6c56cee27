package progress

import (
	"sync"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// PendingStarts knows what the running command has yet to start, so that its own work is not reported as a fault.
// A node or the services stop being pending when they are seen to run, or when the step that starts them ends.
type PendingStarts struct {
	mu sync.Mutex
	// unfinished has the state of each of the command's steps that has not ended well.
	unfinished map[engine.ID]report.StepState
	// seenRunning has the names of the nodes that have run during this command.
	seenRunning  map[string]bool
	servicesSeen bool
}

// NewPendingStarts begins with every step of the list unfinished.
func NewPendingStarts(list []engine.Step) *PendingStarts {
	p := &PendingStarts{unfinished: map[engine.ID]report.StepState{}, seenRunning: map[string]bool{}}
	for _, s := range list {
		p.unfinished[s.ID] = report.StepPending
	}
	return p
}

// ObserveStep takes each change in a step's state.
func (p *PendingStarts) ObserveStep(outcome report.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if outcome.State == report.StepDone || outcome.State == report.StepApplied {
		delete(p.unfinished, engine.ID(outcome.ID))
	} else {
		p.unfinished[engine.ID(outcome.ID)] = outcome.State
	}
}

// mark sets what is pending in the evidence.
func (p *PendingStarts) mark(evidence *diagnose.Evidence) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servicesSeen = p.servicesSeen || evidence.Status.ServicesRunning
	evidence.ServicesStarting = p.unfinished[stepid.Services] != "" && !p.servicesSeen

	evidence.LibvirtBusy = false
	for i, node := range evidence.Nodes {
		if node.Power == "running" {
			p.seenRunning[node.Name] = true
		}
		stepState := p.unfinished[stepid.ForRole(node.Role)]
		starting := stepState != "" && !p.seenRunning[node.Name]
		evidence.Nodes[i].Starting = starting
		if starting && stepState == report.StepRunning && !node.External {
			evidence.LibvirtBusy = true
		}
	}
}
