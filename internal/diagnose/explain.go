package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/report"
)

const gatherHint = "Run `upikit gather` to create a bundle for a bug report."

// Explain returns a cluster's findings with a summary. If no finding is a likely cause, it suggests what to try next.
func Explain(e Evidence, redact func(string) string) report.Diagnosis {
	q := e.rules()
	findings := Cluster(e)
	if e.Status.Phase == report.PhasePreparing || e.Status.Phase == report.PhaseStopped {
		// No node should be running in these phases, but the services can be.
		findings = append(findings, q.checkFrozenServices()...)
	}
	d := e.explainState(findings, redact)
	d.Summary = e.summaryWithCommands(d)
	d.Next = append(d.Next, e.upgradeSteps(findings)...)
	// These findings are added last, because a cause in the cluster itself explains more than they do.
	return withFindings(d, slices.Concat(q.checkCommands(), q.checkRelease(d.Known), q.checkFiles()), redact)
}

// withFindings adds findings to a diagnosis, each after the others of its severity. It does not change the summary.
func withFindings(d report.Diagnosis, findings []Finding, redact func(string) string) report.Diagnosis {
	d.Known = d.Known || slices.ContainsFunc(findings, Finding.isProblem)
	d.Findings = append(d.Findings, Public(findings, redact)...)
	slices.SortStableFunc(d.Findings, func(a, b report.Finding) int { return severityRank(b.Severity) - severityRank(a.Severity) })
	return d
}

// summaryWithCommands returns the summary of d. If d has no likely cause, it names the commands that did not finish.
func (e Evidence) summaryWithCommands(d report.Diagnosis) string {
	var clauses []string
	failed := false
	for _, command := range e.Status.FailedCommands {
		clauses = append(clauses, command.String())
		failed = failed || command.State == report.CommandFailed
	}
	commands := strings.Join(clauses, ", and ")
	atRest := e.Status.Phase == report.PhaseStopped || e.Status.Phase == report.PhaseDestroying
	switch {
	case d.Known || len(clauses) == 0:
		return d.Summary
	case e.upgrading():
		return d.Summary + " Earlier, " + commands + "."
	case e.Status.Healthy:
		return "All nodes and operators are healthy, but " + commands + "."
	case !failed || atRest || e.LibvirtDenied:
		return d.Summary + " Earlier, " + commands + "."
	case e.Installed:
		return "The cluster is not healthy: " + e.describeUnhealthy() + ". Earlier, " + commands + "."
	default:
		return "The install has not finished, because " + commands + "."
	}
}

// explainState returns the diagnosis for the findings in the cluster itself.
func (e Evidence) explainState(findings []Finding, redact func(string) string) report.Diagnosis {
	d := newDiagnosis(findings, redact)
	switch {
	case d.Known && e.Status.Healthy && !slices.ContainsFunc(findings, Finding.isLikelyCause):
		d.Summary = "All nodes and operators are healthy. " + summarize("Warning", d.Findings)
	case d.Known:
	case e.upgrading():
		d.Summary = "No problems found. " + e.describeUpgrade(redact)
	case e.Status.Healthy && len(e.FileErrors) > 0:
		d.Summary = "All nodes and operators are healthy, but the cluster's configuration files are missing or invalid."
	case e.Status.Healthy:
		d.Summary = "No problems found: all nodes are ready and all operators are available and stable."
	case e.Status.Phase == report.PhasePreparing:
		d.Summary = "No known cause: no node has been started yet."
		d.Next = []string{"Run `upikit plan` to see the remaining steps.", "Run `upikit doctor` to check the host."}
	case e.Status.Phase == report.PhaseStopped && e.Status.Suspended:
		d.Summary = "The cluster has been suspended."
		d.Next = []string{"Run `upikit start` to resume the cluster."}
	case e.Status.Phase == report.PhaseStopped:
		d.Summary = "The cluster has been stopped."
		d.Next = []string{e.startRemedy()}
	case e.Status.Phase == report.PhaseDestroying:
		d.Summary = "The cluster is partly destroyed."
		d.Next = []string{"Run `upikit destroy` to delete the rest."}
	case e.LibvirtDenied:
		d.Summary = "No cause was found, but this user is not allowed to check everything."
		d.Next = []string{"Run `upikit doctor` to check the host."}
	case e.Installed:
		d.Summary = "No known cause. The cluster is installed, but it is not healthy: " + e.describeUnhealthy() + "."
		d.Next = e.nextStepsWhenInstalled()
	default:
		d.Summary = "No known cause. An install takes about 45 minutes, so this one may just need more time."
		d.Next = e.nextSteps()
	}
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.state == stateClue }); i >= 0 && !d.Known {
		d.Summary += " " + describeBestEvidence(d.Findings[i], stateClue)
	}
	return d
}

// describeUnhealthy lists the parts of an installed cluster that are not healthy.
func (e Evidence) describeUnhealthy() string {
	if e.Status.APIUnknown {
		return "the API could not be checked"
	}
	if !e.Status.APIAnswers {
		return "the API is not responding"
	}
	var nodes, unsettled, degraded []string
	for _, n := range e.unreadyNodes() {
		nodes = append(nodes, n.Name)
	}
	for _, operator := range e.Status.Operators {
		if operator.Degraded {
			degraded = append(degraded, operator.Name)
		} else if !operator.Settled {
			unsettled = append(unsettled, operator.Name)
		}
	}
	parts := slices.Concat(namesAre("node", nodes, "not ready"), namesAre("operator", unsettled, "not ready"), namesAre("operator", degraded, "degraded"))
	if e.Status.RoutersDown() {
		parts = append(parts, "no router is responding")
	}
	return strings.Join(parts, "; ")
}

// namesAre returns one clause such as "nodes a, b are not ready", or none if there are no names.
func namesAre(kind string, names []string, state string) []string {
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("%s %s is %s", kind, names[0], state)}
	}
	return []string{fmt.Sprintf("%ss %s are %s", kind, joinFirst(names, ", "), state)}
}

// joinFirst joins the first few items, and counts the others.
func joinFirst(items []string, separator string) string {
	const limit = 4
	if len(items) > limit {
		return fmt.Sprintf("%s%sand %d more", strings.Join(items[:limit], separator), separator, len(items)-limit)
	}
	return strings.Join(items, separator)
}

func (e Evidence) unreadyNodes() []Node {
	return slices.DeleteFunc(slices.Clone(e.Nodes), func(n Node) bool { return n.Role == report.RoleBootstrap || n.Stage == report.StageReady })
}

func (e Evidence) nextStepsWhenInstalled() []string {
	next := append(e.installHints(), "If a node was just started or rebooted, this can take a few minutes. Run `upikit start` to wait until the cluster is ready.")
	unready := e.unreadyNodes()
	if i := slices.IndexFunc(unready, e.shouldBeRunning); i >= 0 {
		next = append(next, fmt.Sprintf("Run `upikit logs %s --unit kubelet` to see what that node's kubelet is doing.", unready[i].Name))
	}
	if slices.ContainsFunc(unready, func(n Node) bool { return !n.External && n.Stage == report.StagePlanned }) {
		next = append(next, "Run `upikit up` to create the nodes that do not exist yet.")
	}
	if e.Status.APIAnswers {
		next = append(next, "Run `upikit oc -- get nodes,clusteroperators` to see the state of each node and operator.")
	}
	return append(next, gatherHint)
}

func (e Evidence) nextSteps() []string {
	next := e.installHints()
	behind := slices.IndexFunc(e.Nodes, func(n Node) bool {
		return e.shouldBeRunning(n) && n.Stage != report.StageReady && n.Stage != report.StageServing
	})
	if behind >= 0 {
		next = append(next, fmt.Sprintf("Run `upikit logs %s` to see what that node is doing.", e.Nodes[behind].Name))
	}
	if e.bootstrapping() {
		next = append(next, "Run `"+e.followBootstrapCommand()+"` to follow the bootstrap log.")
	}
	if e.Status.APIAnswers {
		next = append(next, "Run `upikit oc -- get clusteroperators` to see what the cluster is waiting for.")
	}
	return append(next,
		"Run `upikit up` to continue the install, unless it is already running.",
		gatherHint,
	)
}

func (e Evidence) followBootstrapCommand() string {
	node, inPlace := e.inPlaceNode()
	switch {
	case !inPlace:
		return "upikit ssh bootstrap -- journalctl -b -f -u bootkube.service"
	case node.bootstrapsLive():
		return "upikit logs " + node.Name + " --follow --unit node-image-pull --unit bootkube --unit install-to-disk"
	default:
		return "upikit logs " + node.Name + " --follow --unit machine-config-daemon-firstboot --unit bootkube"
	}
}

func pluralize(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
