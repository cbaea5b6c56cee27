package diagnose

import (
	"slices"

	"github.com/upikit/upikit/report"
)

// inquiry is the evidence together with the faults' wording, which is all that a rule needs.
type inquiry struct {
	Evidence
	faults map[string]fault
}

// Cluster applies every rule, and gives the gravest findings first.
func Cluster(e Evidence) []Finding {
	if e.Status.Phase == report.PhasePreparing || e.Status.Phase == report.PhaseDestroying || e.Status.Phase == report.PhaseStopped {
		return nil
	}
	q := inquiry{e, faults()}
	var findings []Finding
	for _, rule := range []func() []Finding{q.hostSide, q.upstream, q.api, q.requests, q.operators} {
		findings = append(findings, rule()...)
	}
	for _, node := range e.Nodes {
		if node.External {
			findings = append(findings, q.readiness(node)...)
		} else if node.Stage == report.StageInstalling {
			findings = append(findings, q.install(node)...)
		}
		if !e.wanted(node) {
			continue
		}
		if !node.running() {
			findings = append(findings, q.power(node)...)
			continue
		}
		for _, rule := range []func(Node) []Finding{q.plug, q.logs, q.clock, q.silence, q.readiness} {
			findings = append(findings, rule(node)...)
		}
	}
	// That a node is slow is worth saying only where nothing says why.
	for _, node := range e.Nodes {
		explained := slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Severity == report.SeverityError || f.blames() && f.Node == node.Name
		})
		if e.wanted(node) && node.running() && !explained {
			findings = append(findings, q.stalled(node)...)
		}
	}
	return settle(findings)
}

func one(finding Finding) []Finding { return []Finding{finding} }
