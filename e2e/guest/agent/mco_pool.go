package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	machineConfigGroup = "machineconfiguration.openshift.io/v1"
	poolsPath          = "/apis/" + machineConfigGroup + "/machineconfigpools"
	machineConfigsPath = "/apis/" + machineConfigGroup + "/machineconfigs"
	releaseAnnotation  = "machineconfiguration.openshift.io/release-image-version"
)

// configPool is a MachineConfigPool.
type configPool struct {
	Metadata metadata
	Spec     struct {
		NodeSelector   *selector
		Paused         bool
		MaxUnavailable json.RawMessage
		Configuration  configName
	}
	Status poolStatus
}

type configName struct {
	Name string `json:"name,omitempty"`
}

type poolStatus struct {
	poolCounts
	Conditions []condition `json:"conditions"`
}

type poolCounts struct {
	Observed      int        `json:"observedGeneration"`
	Configuration configName `json:"configuration"`
	Machines      int        `json:"machineCount"`
	Updated       int        `json:"updatedMachineCount"`
	Ready         int        `json:"readyMachineCount"`
	Unavailable   int        `json:"unavailableMachineCount"`
	Degraded      int        `json:"degradedMachineCount"`
}

// renderedName returns the name of a pool's rendered MachineConfig. Here it depends only on the release.
func renderedName(pool, release string) string {
	sum := sha256.Sum256([]byte(release))
	return fmt.Sprintf("rendered-%s-%x", pool, sum[:16])
}

// syncPool renders the pool's config, gives it to the next nodes, and writes the pool's status. As with the real
// controllers, the status describes the old config for a moment after the spec has changed.
func (m machineConfigOperator) syncPool(p configPool, nodes []node, release string) error {
	path := poolsPath + "/" + p.Metadata.Name
	target := renderedName(p.Metadata.Name, release)
	if p.Spec.Configuration.Name != target {
		err := m.admin.create(machineConfigsPath, object{APIVersion: machineConfigGroup, Kind: "MachineConfig",
			Metadata: metadata{Name: target, Annotations: map[string]string{releaseAnnotation: release}},
			Spec:     []byte(`{"config": {"ignition": {"version": "3.5.0"}}}`)})
		if err != nil {
			return err
		}
		return m.admin.patch(path, object{Spec: fmt.Appendf(nil, `{"configuration": {"name": %q}}`, target)})
	}
	var err error
	for _, n := range nodes {
		if n.annotation(desiredConfig) == "" {
			err = errors.Join(err, annotate(m.admin, n, map[string]string{desiredConfig: p.servedConfig(), controlPlaneTopology: m.topology}))
		}
	}
	for _, n := range p.candidates(nodes) {
		m.log.printf("Pool %s: setting node %s target to %s", p.Metadata.Name, n.Metadata.Name, target)
		err = errors.Join(err, annotate(m.admin, n, map[string]string{desiredConfig: target}))
	}
	next := p.statusFor(nodes)
	if next.poolCounts == p.Status.poolCounts && sameConditions(next.Conditions, p.Status.Conditions) {
		return err
	}
	keepTimes(next.Conditions, p.Status.Conditions)
	return errors.Join(err, patchStatus(m.admin, path, next))
}

// servedConfig returns the config that a new node gets: the new one only if a node of the pool already runs it.
func (p configPool) servedConfig() string {
	if p.Status.Updated > 0 || p.Status.Configuration.Name == "" {
		return p.Spec.Configuration.Name
	}
	return p.Status.Configuration.Name
}

// candidates returns the nodes that may begin to update now.
func (p configPool) candidates(nodes []node) []node {
	capacity := p.maxUnavailable(len(nodes))
	var waiting []node
	for _, n := range nodes {
		if !n.ready() || !n.done() {
			capacity--
		} else if n.annotation(desiredConfig) != p.Spec.Configuration.Name {
			waiting = append(waiting, n)
		}
	}
	if p.Spec.Paused || capacity <= 0 {
		return nil
	}
	return waiting[:min(capacity, len(waiting))]
}

func (p configPool) maxUnavailable(machines int) int {
	text, isPercent := strings.CutSuffix(strings.Trim(string(p.Spec.MaxUnavailable), `"`), "%")
	limit, _ := strconv.Atoi(text) // The default is 1.
	if isPercent {
		limit = limit * machines / 100
	}
	return max(limit, 1)
}

func (p configPool) statusFor(nodes []node) poolStatus {
	target := p.Spec.Configuration.Name
	counts := poolCounts{Observed: p.Metadata.Generation, Configuration: p.Status.Configuration, Machines: len(nodes)}
	var reports []string
	for _, n := range nodes {
		failing := n.annotation(daemonState) == stateDegraded
		if n.done() && n.annotation(desiredConfig) == target {
			counts.Updated++
			if n.ready() {
				counts.Ready++
			}
		}
		if !n.ready() || (!n.done() && !failing) {
			counts.Unavailable++
		}
		if failing {
			counts.Degraded++
			reports = append(reports, fmt.Sprintf("Node %s is reporting: %q", n.Metadata.Name, n.annotation(daemonReason)))
		}
	}
	updated := newCondition("Updated", false, "")
	updating := newCondition("Updating", true, "All nodes are updating to MachineConfig "+target)
	if counts.Ready == counts.Machines {
		counts.Configuration.Name = target
		updated = newCondition("Updated", true, "All nodes are updated with MachineConfig "+target)
		updating = newCondition("Updating", false, "")
	} else if p.Spec.Paused {
		updating = newCondition("Updating", false, "Pool is paused; will not update to MachineConfig "+target)
	}
	nodeDegraded := newCondition("NodeDegraded", len(reports) > 0, strings.Join(reports, ", "))
	if len(reports) > 0 {
		nodeDegraded.Reason = fmt.Sprintf("%d nodes are reporting degraded status on sync", len(reports))
	}
	degraded := newCondition("Degraded", len(reports) > 0, nodeDegraded.Message)
	return poolStatus{counts, []condition{newCondition("RenderDegraded", false, ""), updated, updating, nodeDegraded, degraded}}
}

// assignNodes returns the nodes of each pool, oldest first. The master pool wins over a custom pool, and a custom
// pool over the worker pool. A node that two custom pools select belongs to no pool.
func assignNodes(pools []configPool, nodes []node) map[string][]node {
	members := map[string][]node{}
	byAge := func(a, b node) int { return strings.Compare(a.Metadata.Created, b.Metadata.Created) }
	for _, n := range slices.SortedStableFunc(slices.Values(nodes), byAge) {
		var selecting []string
		for _, p := range pools {
			if p.Spec.NodeSelector.matches(n.Metadata.Labels) {
				selecting = append(selecting, p.Metadata.Name)
			}
		}
		custom := slices.DeleteFunc(slices.Clone(selecting), func(name string) bool { return role(name) == master || role(name) == worker })
		var name string
		switch {
		case len(selecting) == 0 || len(custom) > 1:
			continue
		case slices.Contains(selecting, string(master)):
			name = string(master)
		case len(custom) == 1:
			name = custom[0]
		default:
			name = string(worker)
		}
		members[name] = append(members[name], n)
	}
	return members
}

// selector is a label selector. An empty one selects nothing, as in a pool.
type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	}
}

func (s *selector) matches(labels map[string]string) bool {
	if s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return false
	}
	for key, wanted := range s.MatchLabels {
		if value, found := labels[key]; !found || value != wanted {
			return false
		}
	}
	for _, expression := range s.MatchExpressions {
		value, found := labels[expression.Key]
		listed := found && slices.Contains(expression.Values, value)
		results := map[string]bool{"In": listed, "NotIn": !listed, "Exists": found, "DoesNotExist": !found}
		if !results[expression.Operator] {
			return false
		}
	}
	return true
}
