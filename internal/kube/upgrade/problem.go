package upgrade

import (
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Kind is the id of a problem's finding.
type Kind = warning.ID

// notAllowed is the kind of a blocker that is not a fault of the cluster. It is never only a warning.
const notAllowed Kind = "upgrade-not-allowed"

// Problem is something that blocks or stalls an upgrade.
type Problem struct {
	Kind Kind
	// Node is the hostname of the affected node, if there is one. The message names it too.
	Node string
	// Subject tells several problems of one kind on one node apart.
	Subject string
	Message string
	// Remedy says how to remove the cause.
	Remedy   string
	Evidence []string
	// Since is when the problem began by this host's clock, or zero if that is not known.
	Since time.Time
}

// Finding returns the problem as a finding.
func (p Problem) Finding(severity report.Severity) report.Finding {
	return report.Finding{Severity: severity, ID: string(p.Kind), Message: p.Message, Remedy: p.Remedy, Evidence: p.Evidence, Since: p.Since}
}

// quoted returns texts from the cluster as lines of evidence.
func quoted(texts ...string) []string {
	var lines []string
	for _, text := range texts {
		if line := kube.OneLine(text); line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// onHost converts a time of the cluster to this host's clock.
func (c Cluster) onHost(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-c.Skew).UTC().Truncate(time.Second)
}

func (c Cluster) operatorProblem(name, state string, found configv1.ClusterOperatorStatusCondition) Problem {
	return Problem{
		Kind: warning.UpgradeOperator, Subject: name, Since: c.onHost(found.LastTransitionTime.Time),
		Message:  "the operator " + name + " is " + state,
		Remedy:   shell.Sprintf("Run `upikit oc -- describe clusteroperator %s` for details.", name),
		Evidence: quoted(found.Message),
	}
}

// unavailableOperator returns the problem of an operator that is not available.
func (c Cluster) unavailableOperator(operator configv1.ClusterOperator) (Problem, bool) {
	available := condition(operator.Status.Conditions, configv1.OperatorAvailable)
	return c.operatorProblem(operator.Name, "not available", available), available.Status != configv1.ConditionTrue
}

// degradedOperator returns the problem of an operator that is degraded.
func (c Cluster) degradedOperator(operator configv1.ClusterOperator) (Problem, bool) {
	degraded := condition(operator.Status.Conditions, configv1.OperatorDegraded)
	return c.operatorProblem(operator.Name, "degraded", degraded), degraded.Status == configv1.ConditionTrue
}

// failingVersion returns the problem of a cluster version operator that is failing, or suspects that it is.
func (c Cluster) failingVersion() (Problem, bool) {
	failing := condition(c.Version.Status.Conditions, versionFailing)
	return Problem{
		Kind: warning.UpgradeOperator, Subject: "version", Since: c.onHost(failing.LastTransitionTime.Time),
		Message:  "the cluster version operator cannot finish applying " + c.accepted().String(),
		Remedy:   "Run `upikit oc -- adm upgrade` for details.",
		Evidence: quoted(failing.Message),
	}, failing.Status == configv1.ConditionTrue || failing.Status == configv1.ConditionUnknown
}

func degradedNode(node corev1.Node) Problem {
	return Problem{
		Kind: warning.UpgradeNodeDegraded, Node: node.Name,
		Message: "the node " + node.Name + " could not apply its configuration",
		Remedy: "Fix the cause that the evidence names; the node then tries again. " +
			shell.Sprintf("Run `upikit oc -- get pods -n openshift-machine-config-operator --field-selector spec.nodeName=%s` ", node.Name) +
			"to find its machine config daemon, whose log has the details.",
		Evidence: quoted(node.Annotations[reasonKey]),
	}
}

// unavailableNode returns the problem of a node that its pool counts as unavailable. By default, one such node keeps
// the pool from updating any other.
func (c Cluster) unavailableNode(node corev1.Node) (Problem, bool) {
	problem := Problem{Kind: warning.UpgradeNodeUnavailable, Node: node.Name}
	found := nodeCondition(node, corev1.NodeReady)
	pressure := nodeCondition(node, corev1.NodeDiskPressure)
	switch {
	case !isReady(node):
		problem.Message = "the node " + node.Name + " is not Ready"
		if changesConfig(node) {
			problem.Message = "the node " + node.Name + " has not come back from its update"
		}
		problem.Remedy = shell.Sprintf("Run `upikit logs %s` to see its console, and `upikit logs %s --unit kubelet --unit crio` if it has booted.", node.Name, node.Name)
	case pressure.Status == corev1.ConditionTrue:
		found = pressure
		problem.Message = "the node " + node.Name + " has too little free disk space"
		problem.Remedy = shell.Sprintf("Run `upikit ssh %s -- sudo crictl rmi --prune` to delete the images that it does not use.", node.Name)
	case node.Spec.Unschedulable && !changesConfig(node) && !isDegraded(node):
		problem.Message = "the node " + node.Name + " is cordoned, so its pool cannot finish an update"
		problem.Remedy = shell.Sprintf("Run `upikit oc -- adm uncordon %s`.", node.Name)
		problem.Since = c.onHost(cordonedAt(node))
		return problem, true
	default:
		return Problem{}, false
	}
	problem.Evidence = quoted(found.Message)
	problem.Since = c.onHost(found.LastTransitionTime.Time)
	return problem, true
}

// cordonedAt returns when a node was cordoned, or zero if that is not known.
func cordonedAt(node corev1.Node) time.Time {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.Time
		}
	}
	return time.Time{}
}

// degradedPool returns the problem of a degraded pool, unless a degraded node of the pool explains it.
func (c Cluster) degradedPool(pool mcfgv1.MachineConfigPool) (Problem, bool) {
	degraded := poolCondition(pool, mcfgv1.MachineConfigPoolDegraded)
	explained := slices.ContainsFunc(c.Nodes, func(node corev1.Node) bool {
		own := c.poolOf(node)
		return isDegraded(node) && own != nil && own.Name == pool.Name
	})
	return Problem{
		Kind: warning.UpgradePoolDegraded, Subject: pool.Name, Since: c.onHost(degraded.LastTransitionTime.Time),
		Message: "the MachineConfigPool " + pool.Name + " is degraded",
		Remedy:  shell.Sprintf("Run `upikit oc -- describe machineconfigpool %s` for details. An invalid MachineConfig is the usual cause.", pool.Name),
		Evidence: quoted(poolCondition(pool, mcfgv1.MachineConfigPoolRenderDegraded).Message,
			poolCondition(pool, mcfgv1.MachineConfigPoolNodeDegraded).Message, degraded.Message),
	}, degraded.Status == corev1.ConditionTrue && !explained
}

// PausedPool returns the problem of a paused pool.
func PausedPool(name string) Problem {
	message := "the MachineConfigPool " + name + " is paused, so its nodes keep their release"
	if name == masterPool {
		message = "the MachineConfigPool master is paused, so no upgrade can finish"
	}
	return Problem{
		Kind: warning.UpgradePoolPaused, Subject: name, Message: message,
		Remedy: shell.Sprintf("To update its nodes, run `upikit oc -- patch machineconfigpool %s --type merge -p %s`.", name, `{"spec":{"paused":false}}`),
	}
}
