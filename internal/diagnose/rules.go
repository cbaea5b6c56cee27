package diagnose

import (
	"slices"

	"github.com/upikit/upikit/report"
)

// ruleContext is the evidence together with the faults' wording, which is all that a rule needs.
type ruleContext struct {
	Evidence
	faults map[string]fault
}

// Cluster applies every rule, and gives the gravest findings first.
func Cluster(e Evidence) []Finding {
	if e.Status.Phase == report.PhasePreparing || e.Status.Phase == report.PhaseDestroying || e.Status.Phase == report.PhaseStopped {
		return nil
	}
	q := ruleContext{e, faults()}
	var findings []Finding
	for _, rule := range []func() []Finding{q.checkHost, q.checkUpstreamDNS, q.checkAPI, q.checkCSRs, q.checkOperators} {
		findings = append(findings, rule()...)
	}
	for _, node := range e.Nodes {
		if node.External {
			findings = append(findings, q.checkReadiness(node)...)
		} else if node.Stage == report.StageInstalling {
			findings = append(findings, q.checkInstallingNode(node)...)
		}
		if !e.shouldBeRunning(node) {
			continue
		}
		if !node.running() {
			findings = append(findings, q.checkPower(node)...)
			continue
		}
		for _, rule := range []func(Node) []Finding{q.checkNetworkLink, q.checkLogs, q.checkClock, q.checkFirstContact, q.checkReadiness} {
			findings = append(findings, rule(node)...)
		}
	}
	// That a node is slow is worth saying only where nothing says why.
	for _, node := range e.Nodes {
		explained := slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Severity == report.SeverityError || f.isProblem() && f.Node == node.Name
		})
		if e.shouldBeRunning(node) && node.running() && !explained {
			findings = append(findings, q.checkStalled(node)...)
		}
	}
	return sortAndDeduplicate(findings)
}

func only(finding Finding) []Finding { return []Finding{finding} }
