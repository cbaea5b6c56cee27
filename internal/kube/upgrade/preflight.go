package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
)

// Preflight is what stands in the way of an upgrade that has not been requested yet.
type Preflight struct {
	// Blockers make the cluster refuse the upgrade, or keep the upgrade from finishing.
	Blockers []Problem
	// Warnings may delay the upgrade, or leave some nodes out.
	Warnings []Problem
	// Gates lists the admin gates that must be acknowledged first. They are not among the blockers.
	Gates []Gate
}

// Check reads the cluster, and returns what stands in the way of an upgrade to the target. It changes nothing.
func Check(ctx context.Context, client *kube.Client, target Release) (Preflight, error) {
	c, err := Read(ctx, client)
	if err != nil {
		return Preflight{}, err
	}
	if c.drainsNodes() {
		c.Budgets, c.Pods, err = readWorkloads(ctx, client, "status.phase!=Succeeded,status.phase!=Failed")
		if err != nil {
			return Preflight{}, err
		}
	}
	preflight := c.preflight(target)
	if c.changesSeries(target) {
		preflight.Gates, err = readGates(ctx, client, c.accepted())
	}
	return preflight, err
}

// changesSeries reports whether an upgrade changes the major or minor version. All OKD builds of one minor version
// count as patches.
func (c Cluster) changesSeries(target Release) bool { return c.accepted().series() != target.series() }

func (c Cluster) preflight(target Release) Preflight {
	p := Preflight{Blockers: c.unhealthy()}
	for _, pool := range c.Pools {
		switch {
		case pool.Spec.Paused && pool.Name == masterPool:
			p.Blockers = append(p.Blockers, PausedPool(pool.Name))
		case pool.Status.MachineCount == 0:
		case pool.Spec.Paused:
			p.Warnings = append(p.Warnings, PausedPool(pool.Name))
		case !atRest(pool) && len(p.Blockers) == 0:
			p.Blockers = append(p.Blockers, Problem{
				Kind: notAllowed, Subject: pool.Name,
				Message:  "the MachineConfigPool " + pool.Name + " is still applying a configuration",
				Remedy:   shell.Sprintf("Wait for it with `upikit oc -- wait machineconfigpool %s --for condition=Updated --timeout 1h`.", pool.Name),
				Evidence: []string{fmt.Sprintf("%d of %d nodes are updated and ready", pool.Status.ReadyMachineCount, pool.Status.MachineCount)},
			})
		}
	}
	p.Warnings = append(p.Warnings, c.nodesWithoutPool()...)
	p.Blockers = slices.Concat(p.Blockers, c.overrides(), c.notUpgradeable(target), c.runcConfigs(target))
	for _, protected := range c.protections(c.nodesToDrain()...) {
		if protected.permanent() {
			p.Blockers = append(p.Blockers, c.budgetProblem(protected, "cannot be drained"))
		} else if !protected.guardsControlPlane() {
			p.Warnings = append(p.Warnings, c.budgetProblem(protected, "may not drain"))
		}
	}
	return p
}

// nodesWithoutPool returns a problem for each node that an upgrade leaves out.
func (c Cluster) nodesWithoutPool() []Problem {
	var problems []Problem
	for _, node := range c.Nodes {
		if len(c.Pools) > 0 && c.poolOf(node) == nil {
			problems = append(problems, Problem{
				Kind: warning.UpgradeNodeUnavailable, Node: node.Name,
				Message: "the node " + node.Name + " is in no MachineConfigPool or in two custom pools, so it will not be upgraded",
				Remedy:  shell.Sprintf("Run `upikit oc -- get node %s --show-labels`, and correct the labels for its roles.", node.Name),
			})
		}
	}
	return problems
}

// nodesToDrain returns the names of the nodes that an upgrade drains.
func (c Cluster) nodesToDrain() []string {
	if !c.drainsNodes() {
		return nil
	}
	var names []string
	for _, node := range c.Nodes {
		if pool := c.poolOf(node); pool != nil && !pool.Spec.Paused {
			names = append(names, node.Name)
		}
	}
	return names
}

// unhealthy returns the problems of the nodes, the pools and the operators, however short they have been.
func (c Cluster) unhealthy() []Problem {
	var problems []Problem
	for _, node := range c.Nodes {
		pool := c.poolOf(node)
		skipped := pool != nil && pool.Spec.Paused
		if isDegraded(node) {
			problems = append(problems, degradedNode(node))
		} else if unavailable, found := c.unavailableNode(node); found && (!skipped || !isReady(node)) {
			problems = append(problems, unavailable)
		}
	}
	for _, pool := range c.Pools {
		if degraded, found := c.degradedPool(pool); found {
			problems = append(problems, degraded)
		}
	}
	for _, operator := range c.Operators {
		if unavailable, found := c.unavailableOperator(operator); found {
			problems = append(problems, unavailable)
		} else if degraded, found := c.degradedOperator(operator); found {
			problems = append(problems, degraded)
		}
	}
	// If anything else has a problem, this condition usually repeats it.
	if failing, found := c.failingVersion(); found && len(problems) == 0 {
		problems = append(problems, failing)
	}
	return problems
}

// overrides returns a blocker if objects were taken away from the cluster version operator. Until 4.21 it refuses any
// upgrade then. Later releases accept a patch, but would leave those objects at the old release.
func (c Cluster) overrides() []Problem {
	var objects []string
	for _, override := range c.Version.Spec.Overrides {
		if override.Unmanaged {
			objects = append(objects, override.Kind+" "+strings.TrimPrefix(override.Namespace+"/"+override.Name, "/"))
		}
	}
	if len(objects) == 0 {
		return nil
	}
	return []Problem{{
		Kind: notAllowed, Subject: "overrides",
		Message:  "the ClusterVersion has overrides, so some objects would not be upgraded",
		Remedy:   "Remove them with `upikit oc -- patch clusterversion version --type merge -p '{\"spec\":{\"overrides\":null}}'`.",
		Evidence: firstFew(quoted(objects...)),
	}}
}

// notUpgradeable returns a blocker for each operator that forbids a change of the minor version. The ClusterVersion's
// own condition sums those up with the admin gates and the overrides, so it counts only if it has another reason.
func (c Cluster) notUpgradeable(target Release) []Problem {
	if !c.changesSeries(target) {
		return nil
	}
	var problems []Problem
	for _, operator := range c.Operators {
		if upgradeable := condition(operator.Status.Conditions, configv1.OperatorUpgradeable); upgradeable.Status == configv1.ConditionFalse {
			problem := c.operatorProblem(operator.Name, "not ready for an upgrade to "+target.series(), upgradeable)
			problem.Kind = notAllowed
			problems = append(problems, problem)
		}
	}
	overall := condition(c.Version.Status.Conditions, configv1.OperatorUpgradeable)
	explained := len(problems) > 0 || len(c.overrides()) > 0 || onlyGates(overall)
	if overall.Status == configv1.ConditionFalse && !explained {
		problems = append(problems, Problem{
			Kind: warning.UpgradeRefused, Subject: "version",
			Message:  "the cluster does not allow an upgrade to " + kube.OneLine(target.series()),
			Remedy:   "Run `upikit oc -- adm upgrade` to see what must be fixed first. After a fix, the cluster needs a few minutes to notice it.",
			Evidence: firstFew(quoted(strings.Split(overall.Message, "\n")...)),
		})
	}
	return problems
}

// onlyGates reports whether the reason of the condition Upgradeable may be nothing but admin gates. The last two
// reasons do not tell gates from other causes, so the cluster decides when it gets the request.
func onlyGates(upgradeable configv1.ClusterOperatorStatusCondition) bool {
	reason := upgradeable.Reason
	return strings.Contains(reason, "AdminAck") || reason == "MultipleReasons" || reason == "RiskNameNotCompatibleWithReasonProperty"
}

// runcConfigs returns a blocker if the nodes are told to use runc, which OKD 4.20 does not contain. Clusters that
// were installed as 4.18 or earlier can have these MachineConfigs. Later builds of 4.20 delete them during the upgrade,
// but the version does not tell which builds, and OKD's advice is to delete them first.
func (c Cluster) runcConfigs(target Release) []Problem {
	parsed, err := version.ParseGeneric(target.series())
	if err != nil || parsed.LessThan(version.MajorMinor(4, 20)) || !strings.Contains(target.Version, "okd") {
		return nil
	}
	var names []string
	for _, config := range c.Configs {
		for _, pool := range []string{masterPool, workerPool} {
			if config.Name == "00-override-"+pool+"-generated-crio-default-container-runtime" {
				names = append(names, config.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []Problem{{
		Kind: notAllowed, Subject: "runc",
		Message: "the nodes are configured to use runc, which " + target.String() + " does not contain, so they may not come back from the upgrade",
		Remedy: "Run `upikit oc -- delete machineconfig " + strings.Join(names, " ") + "`, and wait until " +
			"`upikit oc -- get machineconfigpools` shows that all nodes have been updated.",
		Evidence: []string{"source: https://github.com/okd-project/okd/issues/2255"},
	}}
}
