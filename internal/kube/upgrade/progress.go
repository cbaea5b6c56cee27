package upgrade

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
)

// Phase is how far an operator, a pool or a node has come.
type Phase string

// Only a node drains or reboots, and only a pool or a node is paused.
const (
	Pending   Phase = "pending"
	Draining  Phase = "draining"
	Updating  Phase = "updating"
	Rebooting Phase = "rebooting"
	Done      Phase = "done"
	Degraded  Phase = "degraded"
	Paused    Phase = "paused"
)

// Part is the progress of one operator, pool or node.
type Part struct {
	Name  string
	Phase Phase
}

// Progress is how far the cluster has come on its way to a release.
type Progress struct {
	Target Release
	// Accepted is true if the cluster has begun to apply the release.
	Accepted bool
	// Done is true if the history has completed, and every pool that is not paused is updated.
	Done      bool
	Operators []Part
	// Pools leaves out the pools without nodes, and Nodes leaves out the nodes that no pool updates.
	Pools []Part
	Nodes []Part
	// Paused names the paused pools whose nodes are not updated.
	Paused []string
}

// Progress returns the progress of an upgrade to the target.
func (c Cluster) Progress(target Release) Progress {
	p := Progress{Target: target, Accepted: c.accepted().is(target) && !c.requested().is(target)}
	if p.Accepted {
		p.Target = c.accepted()
	}
	completed := p.Accepted && c.newest().State == configv1.CompletedUpdate
	// isNew reports whether a rendered config is of the target. If the config does not name its release, only the history can tell.
	isNew := func(config string) bool {
		if release := c.releaseOf(config); release != "" {
			return release == p.Target.Version
		}
		return completed
	}
	for _, operator := range c.Operators {
		p.Operators = append(p.Operators, Part{operator.Name, operatorPhase(operator, p)})
	}
	phasesByPool := map[string][]Phase{}
	for _, node := range c.Nodes {
		if pool := c.poolOf(node); pool != nil {
			phase := c.nodePhase(node, *pool, isNew)
			p.Nodes = append(p.Nodes, Part{node.Name, phase})
			phasesByPool[pool.Name] = append(phasesByPool[pool.Name], phase)
		}
	}
	// An API server that has just started may not serve the pools yet.
	poolsMissing := len(c.Pools) == 0 && slices.ContainsFunc(c.Nodes, func(n corev1.Node) bool { return n.Annotations[currentConfigKey] != "" })
	p.Done = completed && !poolsMissing
	for _, pool := range c.Pools {
		if pool.Status.MachineCount == 0 && len(phasesByPool[pool.Name]) == 0 {
			continue
		}
		phase := poolPhase(pool, phasesByPool[pool.Name], isNew(pool.Spec.Configuration.Name))
		p.Pools = append(p.Pools, Part{pool.Name, phase})
		if phase == Paused {
			p.Paused = append(p.Paused, pool.Name)
		} else if phase != Done {
			p.Done = false
		}
	}
	return p
}

// operatorPhase ignores an operator's health, because operators are often degraded for a while during an upgrade.
func operatorPhase(operator configv1.ClusterOperator, p Progress) Phase {
	switch {
	case slices.Contains(operator.Status.Versions, configv1.OperandVersion{Name: "operator", Version: p.Target.Version}):
		return Done
	case p.Accepted && condition(operator.Status.Conditions, configv1.OperatorProgressing).Status == configv1.ConditionTrue:
		return Updating
	}
	return Pending
}

func (c Cluster) nodePhase(node corev1.Node, pool mcfgv1.MachineConfigPool, isNew func(config string) bool) Phase {
	current := node.Annotations[currentConfigKey]
	switch {
	case isDegraded(node):
		return Degraded
	case changesConfig(node):
		return c.activity(node)
	case current == pool.Spec.Configuration.Name && isNew(current):
		return Done
	case pool.Spec.Paused:
		return Paused
	}
	return Pending
}

// activity returns the phase of a node that is changing its config.
func (c Cluster) activity(node corev1.Node) Phase {
	state := node.Annotations[stateKey]
	// The state is still "Done" when a node has just been chosen.
	aboutToDrain := state == "Done" && c.drainsNodes()
	switch {
	case awaitsDrain(node) || aboutToDrain:
		return Draining
	case state == "Rebooting" || node.Annotations[actionKey] == "Rebooting" || !isReady(node):
		return Rebooting
	}
	return Updating
}

// poolPhase returns the phase of a pool. Until the pool has its new config, its status says that all nodes are updated.
func poolPhase(pool mcfgv1.MachineConfigPool, nodes []Phase, hasNewConfig bool) Phase {
	allDone := !slices.ContainsFunc(nodes, func(phase Phase) bool { return phase != Done })
	switch {
	case hasNewConfig && allDone && atRest(pool):
		return Done
	case pool.Spec.Paused:
		return Paused
	case slices.Contains(nodes, Degraded) || poolCondition(pool, mcfgv1.MachineConfigPoolDegraded).Status == corev1.ConditionTrue:
		return Degraded
	case hasNewConfig:
		return Updating
	}
	return Pending
}

// Summary returns the totals on one line, and what is being updated now.
func (p Progress) Summary() string {
	if !p.Accepted {
		return "waiting for the cluster to download, verify and accept " + p.Target.String()
	}
	summary := fmt.Sprintf("%d of %d operators and %d of %d nodes are updated",
		len(namesIn(p.Operators, Done)), len(p.Operators), len(namesIn(p.Nodes, Done)), len(p.Nodes))
	for _, phase := range []Phase{Updating, Draining, Rebooting, Degraded} {
		if names := namesIn(slices.Concat(p.Operators, p.Nodes), phase); len(names) > 0 {
			summary += fmt.Sprintf("; %s: %s", phase, strings.Join(firstFew(names), ", "))
		}
	}
	if len(p.Paused) > 0 {
		summary += "; paused pools: " + strings.Join(firstFew(p.Paused), ", ")
	}
	return summary
}

func namesIn(parts []Part, phase Phase) []string {
	var names []string
	for _, part := range parts {
		if part.Phase == phase {
			names = append(names, part.Name)
		}
	}
	return names
}

// firstFew returns the first few items, and a last one that counts the others.
func firstFew(items []string) []string {
	const limit = 4
	if len(items) <= limit {
		return items
	}
	return append(slices.Clone(items[:limit]), fmt.Sprintf("and %d more", len(items)-limit))
}
