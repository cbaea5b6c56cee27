package diagnose

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/report"
)

// ruleContext contains everything that a rule needs: the evidence and the fault definitions.
type ruleContext struct {
	Evidence
	faults map[string]fault
}

func (e Evidence) rules() ruleContext {
	_, inPlace := e.inPlaceNode()
	return ruleContext{e, faultsOf(inPlace)}
}

// Cluster applies every rule to the evidence and returns the findings, most severe first.
func Cluster(e Evidence) []Finding {
	if e.Status.Phase == report.PhasePreparing || e.Status.Phase == report.PhaseDestroying || e.Status.Phase == report.PhaseStopped {
		return nil
	}
	q := e.rules()
	var findings []Finding
	for _, rule := range []func() []Finding{q.checkHost, q.checkFrozenServices, q.checkProbe, q.checkUpstreamDNS, q.checkAPI, q.checkCSRs, q.checkOperators, q.checkInPlace, q.checkUpgrade} {
		findings = append(findings, rule()...)
	}
	for _, node := range e.Nodes {
		if node.External {
			findings = append(findings, q.checkReadiness(node)...)
		} else if node.Stage == report.StageInstalling && !node.InPlace {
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
	// Report a slow node only if no other finding explains why it is slow.
	for _, node := range e.Nodes {
		explained := slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Severity == report.SeverityError || (f.isProblem() && f.Node == node.Name)
		})
		working := (e.shouldBeRunning(node) && node.running()) || (node.bootstrapsLive() && node.Power == "running")
		if working && !explained {
			findings = append(findings, q.checkStalled(node)...)
			findings = append(findings, q.checkClues(node, findings)...)
		}
	}
	for i := range findings {
		findings[i] = q.withReinstallIfSafe(findings[i])
		findings[i].Remedy = strings.ReplaceAll(findings[i].Remedy, "{start}", e.startCommand())
	}
	return sortAndDeduplicate(findings)
}

func only(finding Finding) []Finding { return []Finding{finding} }
