package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// upgradeOutage is how long the API may be away while an upgrade reboots the only control plane node.
const upgradeOutage = 20 * time.Minute

// Upgrade is what is known about an unfinished upgrade.
type Upgrade struct {
	// Progress and Stalls come from the API's last response. They are zero if it has not reported an upgrade.
	Progress upgrade.Progress
	Stalls   []upgrade.Problem
	// WayBack is the name of a snapshot from before the upgrade, if there is one.
	WayBack string
}

// reboots reports whether the upgrade is rebooting the node.
func (u Upgrade) reboots(n Node) bool {
	return slices.Contains(u.Progress.Nodes, upgrade.Part{Name: n.Hostname, Phase: upgrade.Rebooting})
}

// waitsForOperators reports whether the cluster is applying the release, and some operator is not updated yet.
func (u Upgrade) waitsForOperators() bool {
	return u.Progress.Accepted && slices.ContainsFunc(u.Progress.Operators, func(p upgrade.Part) bool { return p.Phase != upgrade.Done })
}

// wayBackRemedy returns the sentence that gives the command to undo the upgrade, or "".
func (u Upgrade) wayBackRemedy() string {
	if u.WayBack == "" {
		return ""
	}
	return shell.Sprintf("To go back to the previous release, run `upikit snapshot restore %s`, which discards every change since that snapshot.", u.WayBack)
}

// upgrading reports whether a running cluster is being upgraded. While the API is away, only the record can tell.
func (e Evidence) upgrading() bool {
	if e.Status.Phase != report.PhaseInstalled || e.Status.APIUnknown {
		return false
	}
	return e.Upgrade.Progress.Target != (upgrade.Release{}) || (e.APIError != "" && e.Status.UpgradingTo != "")
}

func (e Evidence) upgradesOnlyControlNode() bool {
	controlNodes := slices.DeleteFunc(slices.Clone(e.Nodes), func(n Node) bool { return n.Role != report.RoleMaster })
	return e.upgrading() && len(controlNodes) == 1
}

// checkUpgrade reports what stalls an upgrade, and the paused pools that it leaves out.
func (q ruleContext) checkUpgrade() []Finding {
	var findings []Finding
	for _, stall := range q.Upgrade.Stalls {
		finding := q.upgradeFinding(stall)
		if stall.Kind == warning.UpgradeRefused || stall.Kind == warning.UpgradeDownload {
			// The cluster tries again, and its first answer is often out of date.
			finding = finding.withDelay(time.Minute)
			finding.Remedy += " To withdraw the request, run `upikit oc -- adm upgrade --clear`."
		} else {
			finding.Remedy = strings.TrimSpace(finding.Remedy + " " + q.Upgrade.wayBackRemedy())
		}
		findings = append(findings, finding)
	}
	for _, pool := range q.Upgrade.Progress.Paused {
		finding := q.upgradeFinding(upgrade.PausedPool(pool))
		finding.Severity = report.SeverityInfo
		findings = append(findings, finding)
	}
	return findings
}

func (q ruleContext) upgradeFinding(problem upgrade.Problem) Finding {
	node := problem.Node
	if i := slices.IndexFunc(q.Nodes, func(n Node) bool { return n.Hostname == problem.Node }); i >= 0 && node != "" {
		node = q.Nodes[i].Name
	}
	finding := q.faults[string(problem.Kind)].newFinding(node, problem.Subject, problem.Evidence...)
	finding.Message = problem.Message
	finding.Remedy = problem.Remedy
	finding.Since = problem.Since
	return finding
}

// describeUpgrade says how far an upgrade without a known problem has come.
func (e Evidence) describeUpgrade(redact func(string) string) string {
	if e.APIError != "" {
		return "The cluster is being upgraded, and the API is away, which is normal for some minutes."
	}
	progress := e.Upgrade.Progress
	return redact("The cluster is being upgraded to " + progress.Target.String() + ": " + progress.Summary() + ".")
}

// upgradeSteps returns what to do next during an upgrade. It gives the way back if no finding of the upgrade does.
func (e Evidence) upgradeSteps(findings []Finding) []string {
	wayBack := e.Upgrade.wayBackRemedy()
	switch {
	case !e.upgrading():
		return nil
	case !slices.ContainsFunc(findings, Finding.isProblem):
		return []string{"Run `upikit upgrade` to follow the upgrade, unless it is already running. An upgrade takes 60 to 90 minutes."}
	case wayBack == "" || len(e.Upgrade.Stalls) > 0:
		return nil
	}
	return []string{wayBack}
}
