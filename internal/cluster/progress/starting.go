package progress

import (
	"sync"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// PendingStarts tracks what the running command has not started yet, so that it is not reported as a failure. A node or
// the services are pending until they are seen running, or until the step that starts them ends.
type PendingStarts struct {
	mu sync.Mutex
	// unfinished contains the state of each step that has not succeeded yet.
	unfinished map[engine.ID]report.StepState
	// seenRunning contains the names of the nodes that were seen running during this command.
	seenRunning  map[string]bool
	servicesSeen bool
}

// NewPendingStarts returns a PendingStarts in which every step in the list is unfinished.
func NewPendingStarts(list []engine.Step) *PendingStarts {
	p := &PendingStarts{unfinished: map[engine.ID]report.StepState{}, seenRunning: map[string]bool{}}
	for _, s := range list {
		p.unfinished[s.ID] = report.StepPending
	}
	return p
}

// ObserveStep records a change in a step's state.
func (p *PendingStarts) ObserveStep(outcome report.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if outcome.State == report.StepDone || outcome.State == report.StepApplied {
		delete(p.unfinished, engine.ID(outcome.ID))
	} else {
		p.unfinished[engine.ID(outcome.ID)] = outcome.State
	}
}

// mark flags the nodes and services in the evidence that are still being started.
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
