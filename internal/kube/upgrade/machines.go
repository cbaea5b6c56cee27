package upgrade

import (
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The machine config operator writes these annotations. The last one is on a rendered MachineConfig, and the others
// are on a Node.
const (
	currentConfigKey = "machineconfiguration.openshift.io/currentConfig"
	desiredConfigKey = "machineconfiguration.openshift.io/desiredConfig"
	stateKey         = "machineconfiguration.openshift.io/state"
	reasonKey        = "machineconfiguration.openshift.io/reason"
	desiredDrainKey  = "machineconfiguration.openshift.io/desiredDrain"
	appliedDrainKey  = "machineconfiguration.openshift.io/lastAppliedDrain"
	actionKey        = "machineconfiguration.openshift.io/post-config-action"
	releaseKey       = "machineconfiguration.openshift.io/release-image-version"
)

const (
	masterPool = "master"
	workerPool = "worker"
)

// poolOf returns the pool that updates a node. The master pool wins over a custom pool, and a custom pool wins over the
// worker pool. The result is nil for a node that is in no pool or in two custom pools, because nothing updates it.
func (c Cluster) poolOf(node corev1.Node) *mcfgv1.MachineConfigPool {
	var worker *mcfgv1.MachineConfigPool
	var custom []*mcfgv1.MachineConfigPool
	for i := range c.Pools {
		pool := &c.Pools[i]
		selector, err := metav1.LabelSelectorAsSelector(pool.Spec.NodeSelector)
		switch {
		case err != nil || selector.Empty() || !selector.Matches(labels.Set(node.Labels)):
		case pool.Name == masterPool:
			return pool
		case pool.Name == workerPool:
			worker = pool
		default:
			custom = append(custom, pool)
		}
	}
	switch len(custom) {
	case 0:
		return worker
	case 1:
		return custom[0]
	}
	return nil
}

// releaseOf returns the version for which a MachineConfig was rendered, or "" if that is not known.
func (c Cluster) releaseOf(config string) string {
	for _, object := range c.Configs {
		if object.Name == config {
			return object.Annotations[releaseKey]
		}
	}
	return ""
}

// drainsNodes reports whether an upgrade drains the nodes. With one control plane node, not even a worker is drained.
func (c Cluster) drainsNodes() bool {
	count := 0
	for _, node := range c.Nodes {
		if _, controlPlane := node.Labels["node-role.kubernetes.io/master"]; controlPlane {
			count++
		}
	}
	return count != 1
}

// awaitsDrain reports whether the node has asked to be drained, and the drain has not finished.
func awaitsDrain(node corev1.Node) bool {
	desired := node.Annotations[desiredDrainKey]
	return strings.HasPrefix(desired, "drain-") && desired != node.Annotations[appliedDrainKey]
}

// changesConfig reports whether the node is on its way from one rendered MachineConfig to another. A node that
// has no current config has not been set up yet.
func changesConfig(node corev1.Node) bool {
	state := node.Annotations[stateKey]
	current := node.Annotations[currentConfigKey]
	chosen := current != "" && current != node.Annotations[desiredConfigKey]
	return chosen || state == "Working" || state == "Rebooting"
}

func isDegraded(node corev1.Node) bool {
	state := node.Annotations[stateKey]
	return state == "Degraded" || state == "Unreconcilable"
}

func isReady(node corev1.Node) bool {
	return nodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

func nodeCondition(node corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, found := range node.Status.Conditions {
		if found.Type == kind {
			return found
		}
	}
	return corev1.NodeCondition{}
}

func poolCondition(pool mcfgv1.MachineConfigPool, kind mcfgv1.MachineConfigPoolConditionType) mcfgv1.MachineConfigPoolCondition {
	for _, found := range pool.Status.Conditions {
		if found.Type == kind {
			return found
		}
	}
	return mcfgv1.MachineConfigPoolCondition{}
}

// atRest reports whether the pool's status is current, and says that every node is ready with the config of the spec.
func atRest(pool mcfgv1.MachineConfigPool) bool {
	status := pool.Status
	current := status.ObservedGeneration >= pool.Generation && status.Configuration.Name == pool.Spec.Configuration.Name
	counted := status.UpdatedMachineCount == status.MachineCount && status.ReadyMachineCount == status.MachineCount
	return current && counted && status.DegradedMachineCount == 0
}
