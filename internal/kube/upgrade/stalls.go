package upgrade

import (
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
)

// A problem counts as a stall after it has lasted this long. Shorter ones are part of a healthy upgrade.
const (
	// budgetLimit is when the machine config operator begins to treat a drain as failing.
	budgetLimit = 10 * time.Minute
	// drainLimit leaves time for pods with long grace periods.
	drainLimit = 30 * time.Minute
	// nodeLimit is four times what the whole update of a node usually takes.
	nodeLimit = 20 * time.Minute
	// poolLimit leaves time for the render errors that occur while the machine config operator replaces itself.
	poolLimit = 5 * time.Minute
	// unavailableLimit and degradedLimit are those after which `oc adm upgrade status` reports an error. The second is
	// also how long the cluster version operator tolerates a degraded operator.
	unavailableLimit = 20 * time.Minute
	degradedLimit    = 40 * time.Minute
	// failingLimit is for the condition Failing, which comes and goes.
	failingLimit = 20 * time.Minute
)

// stallFinder finds the stalls of one cluster.
type stallFinder struct {
	Cluster
	// from is the time on this host before which no problem counts.
	from time.Time
}

// Stalls returns what keeps the unfinished upgrade from going on, with causes before their effects. The time before
// started, which is when the cluster was last started by this host's clock, does not count towards a limit.
func (c Cluster) Stalls(started time.Time) []Problem {
	var problems []Problem
	if refused, found := c.refusal(); found {
		problems = append(problems, refused.Problem)
	}
	v := c.Versions()
	applying := v.Applying != (Release{})
	if !applying && v.Requested != (Release{}) {
		return problems
	}
	f := stallFinder{c, later(started, c.onHost(c.newest().StartedTime.Time))}
	problems = slices.Concat(problems, f.nodeStalls(), f.poolStalls(applying))
	if !applying {
		// The history has completed, so the upgrade does not wait for any operator.
		return problems
	}
	problems = append(problems, f.operatorStalls()...)
	if failing, found := c.failingVersion(); found && len(problems) == 0 && f.lasted(failing.Since, failingLimit) {
		problems = append(problems, failing)
	}
	return problems
}

// lasted reports whether a problem has lasted for the limit. A problem with an unknown beginning has not.
func (f stallFinder) lasted(since time.Time, limit time.Duration) bool {
	return !since.IsZero() && f.onHost(f.Now).Sub(later(since, f.from)) >= limit
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (f stallFinder) nodeStalls() []Problem {
	var problems []Problem
	for _, node := range f.Nodes {
		pool := f.poolOf(node)
		if pool == nil || (pool.Spec.Paused && !isDegraded(node)) {
			continue
		}
		blocked := f.drainStalls(node, *pool)
		unavailable, isUnavailable := f.unavailableNode(node)
		switch {
		case isUnavailable && f.lasted(unavailable.Since, nodeLimit):
			problems = append(problems, unavailable)
		case len(blocked) > 0:
			problems = append(problems, blocked...)
		case isDegraded(node):
			problems = append(problems, degradedNode(node))
		}
	}
	return problems
}

// drainStalls returns the budgets that block the drain of a node, or else the pods that a long drain has not removed.
func (f stallFinder) drainStalls(node corev1.Node, pool mcfgv1.MachineConfigPool) []Problem {
	if !awaitsDrain(node) {
		return nil
	}
	began := f.onHost(cordonedAt(node))
	// A node reports itself as degraded when its drain has failed for an hour.
	failed := isDegraded(node) && strings.Contains(node.Annotations[reasonKey], "failed to drain")
	var problems []Problem
	for _, p := range f.protections(node.Name) {
		problem := f.budgetProblem(p, "cannot be drained")
		problem.Since = later(began, f.onHost(p.exhaustedAt()))
		if failed || p.permanent() || f.lasted(problem.Since, budgetLimit) {
			problems = append(problems, problem)
		}
	}
	var evidence []string
	if failed {
		evidence = quoted(node.Annotations[reasonKey])
	}
	for _, pod := range f.Pods {
		if pod.Spec.NodeName == node.Name && !kube.IgnoredByDrain(pod) {
			evidence = append(evidence, "the pod "+pod.Namespace+"/"+pod.Name+" is still on the node")
		}
	}
	if len(problems) > 0 || (!failed && !f.lasted(began, drainLimit)) {
		return problems
	}
	return []Problem{{
		Kind: warning.UpgradeDrainBlocked, Node: node.Name, Since: began,
		Message: "the drain of the node " + node.Name + " does not finish, so the MachineConfigPool " + pool.Name + " cannot go on",
		Remedy: shell.Sprintf("Run `upikit oc -- logs -n %s deployment/machine-config-controller -c machine-config-controller` to see why the pods stay.",
			"openshift-machine-config-operator"),
		Evidence: firstFew(evidence),
	}}
}

func (f stallFinder) poolStalls(applying bool) []Problem {
	var problems []Problem
	for _, pool := range f.Pools {
		if degraded, found := f.degradedPool(pool); found && f.lasted(degraded.Since, poolLimit) {
			problems = append(problems, degraded)
		}
		if applying && pool.Name == masterPool && pool.Spec.Paused {
			problems = append(problems, PausedPool(pool.Name))
		}
	}
	return problems
}

func (f stallFinder) operatorStalls() []Problem {
	var problems []Problem
	for _, operator := range f.Operators {
		unavailable, isUnavailable := f.unavailableOperator(operator)
		degraded, isDegraded := f.degradedOperator(operator)
		if isUnavailable && f.lasted(unavailable.Since, unavailableLimit) {
			problems = append(problems, unavailable)
		} else if isDegraded && f.lasted(degraded.Since, degradedLimit) {
			problems = append(problems, degraded)
		}
	}
	return problems
}
