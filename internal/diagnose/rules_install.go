package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/upikit/upikit/report"
)

// Fatal gives what a running node's log shows that it will not get over.
func (l *Log) Fatal(node string, now time.Time) []Finding {
	return sortAndDeduplicate(slices.DeleteFunc(l.currentFindings(faults(), node, now), func(f Finding) bool { return !f.fault.fatal }))
}

// checkInstallingNode judges a node that runs a live system. That may be silent for long, or have no network yet.
func (q ruleContext) checkInstallingNode(n Node) []Finding {
	if n.Power == "paused" {
		return q.checkPower(n)
	}
	findings := q.checkNetworkLink(n)
	if n.Console == nil {
		return findings
	}
	for _, f := range n.Console.currentFindings(q.faults, n.Name, q.Now) {
		switch {
		case n.Manual && (f.ID == "install-refused" || f.ID == "install-failed"):
			f.Severity, f.fault.fatal = report.SeverityWarning, false
			f.Remedy = fmt.Sprintf("Correct the command on its console (`upikit console %s`) and run it again. `upikit up` prints the right one.", n.Name)
		case !f.fault.fatal && f.ID != "kernel-panic" && f.ID != "low-memory":
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// installHints says what the nodes that no rule can follow are waiting for.
func (e Evidence) installHints() []string {
	var next []string
	for _, n := range e.Nodes {
		switch {
		case n.External && n.Stage == report.StagePlanned && (n.Role != report.RoleWorker || !e.bootstrapping()):
			next = append(next, fmt.Sprintf("%s is external and has not been heard from. `upikit up` says how to install it.", n.Name))
		case n.External || n.Stage != report.StageInstalling:
		case n.Manual:
			next = append(next, fmt.Sprintf("%s waits for you at `upikit console %[1]s`. `upikit up` says what to type.", n.Name))
		default:
			next = append(next, fmt.Sprintf("%s is being installed, which `upikit logs %[1]s` shows.", n.Name))
		}
	}
	return next
}
