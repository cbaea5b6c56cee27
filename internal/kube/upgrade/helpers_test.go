package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	oldRelease = Release{"4.19.0-okd-scos.9", "registry.test/okd@sha256:" + strings.Repeat("a", 64)}
	newRelease = Release{"4.20.0-okd-scos.1", "registry.test/okd@sha256:" + strings.Repeat("b", 64)}
)

// lab is a cluster that a test changes as the operators would. It has the nodes master0 to master2, and worker0.
type lab struct{ Cluster }

// newLab returns a healthy cluster that runs the old release.
func newLab() *lab {
	l := &lab{Cluster{Now: time.Date(2026, 1, 10, 10, 0, 0, 0, time.UTC)}}
	l.Version.Status.History = []configv1.UpdateHistory{{State: configv1.CompletedUpdate, Version: oldRelease.Version, Image: oldRelease.Image, StartedTime: l.ago(900)}}
	for _, name := range []string{"etcd", "machine-config"} {
		operator := configv1.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: name}}
		operator.Status.Versions = []configv1.OperandVersion{{Name: "operator", Version: oldRelease.Version}}
		l.set(&operator.Status.Conditions, configv1.OperatorAvailable, "True", "", "", 900)
		l.Operators = append(l.Operators, operator)
	}
	l.addPool(masterPool, 3)
	l.addPool(workerPool, 1)
	return l
}

// addPool adds a pool with its nodes. Every node also has the worker role.
func (l *lab) addPool(name string, count int32) {
	role := "node-role.kubernetes.io/" + name
	config := l.render(name, oldRelease)
	pool := mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{role: ""}}
	pool.Spec.Configuration.Name = config
	pool.Status = mcfgv1.MachineConfigPoolStatus{Configuration: pool.Spec.Configuration, MachineCount: count, UpdatedMachineCount: count, ReadyMachineCount: count}
	l.Pools = append(l.Pools, pool)
	for i := range count {
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name:        fmt.Sprint(name, i),
			Labels:      map[string]string{role: "", "node-role.kubernetes.io/worker": ""},
			Annotations: map[string]string{currentConfigKey: config, desiredConfigKey: config, stateKey: "Done"},
		}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		l.Nodes = append(l.Nodes, node)
	}
}

func (l *lab) render(pool string, release Release) string {
	name := "rendered-" + pool + "-" + release.Version
	l.Configs = append(l.Configs, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{releaseKey: release.Version}}})
	return name
}

func (l *lab) ago(minutes int) metav1.Time {
	return metav1.NewTime(l.Now.Add(-time.Duration(minutes) * time.Minute))
}

func (l *lab) set(all *[]configv1.ClusterOperatorStatusCondition, kind configv1.ClusterStatusConditionType, status configv1.ConditionStatus, reason, message string, minutes int) {
	*all = slices.DeleteFunc(*all, func(found configv1.ClusterOperatorStatusCondition) bool { return found.Type == kind })
	*all = append(*all, configv1.ClusterOperatorStatusCondition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: l.ago(minutes)})
}

func (l *lab) pool(name string) *mcfgv1.MachineConfigPool {
	return &l.Pools[slices.IndexFunc(l.Pools, func(pool mcfgv1.MachineConfigPool) bool { return pool.Name == name })]
}

func (l *lab) node(name string) *corev1.Node {
	return &l.Nodes[slices.IndexFunc(l.Nodes, func(node corev1.Node) bool { return node.Name == name })]
}

func (l *lab) request() {
	l.Version.Spec.DesiredUpdate = &configv1.Update{Version: newRelease.Version, Image: newRelease.Image}
}

// answer sets the condition ReleaseAccepted.
func (l *lab) answer(release Release, status configv1.ConditionStatus, reason, failure string) {
	message := fmt.Sprintf("step version=%q image=%q failure=%s", release.Version, release.Image, failure)
	l.set(&l.Version.Status.Conditions, releaseAccepted, status, reason, message, 60)
}

// accept begins the upgrade two hours ago.
func (l *lab) accept() {
	l.request()
	entry := configv1.UpdateHistory{State: configv1.PartialUpdate, Version: newRelease.Version, Image: newRelease.Image, StartedTime: l.ago(120)}
	l.Version.Status.History = slices.Insert(l.Version.Status.History, 0, entry)
}

// complete updates the operators and the control plane. The other pools have not seen their new config yet.
func (l *lab) complete() {
	l.updatePool(masterPool)
	for i := range l.Operators {
		l.Operators[i].Status.Versions[0].Version = newRelease.Version
	}
	l.Version.Status.History[0].State = configv1.CompletedUpdate
}

// retarget gives a pool its new config, and leaves its status as it was.
func (l *lab) retarget(name string) {
	pool := l.pool(name)
	pool.Spec.Configuration.Name = l.render(name, newRelease)
	pool.Generation++
}

func (l *lab) updatePool(name string) {
	l.retarget(name)
	pool := l.pool(name)
	pool.Status.Configuration = pool.Spec.Configuration
	pool.Status.ObservedGeneration = pool.Generation
	for _, node := range l.Nodes {
		if strings.HasPrefix(node.Name, name) {
			node.Annotations[currentConfigKey] = pool.Spec.Configuration.Name
			node.Annotations[desiredConfigKey] = pool.Spec.Configuration.Name
			node.Annotations[desiredDrainKey] = node.Annotations[appliedDrainKey]
			node.Annotations[stateKey] = "Done"
		}
	}
}

// drain begins to drain the worker.
func (l *lab) drain(minutes int) {
	l.retarget(workerPool)
	config := l.pool(workerPool).Spec.Configuration.Name
	node := l.node("worker0")
	node.Annotations[desiredConfigKey] = config
	node.Annotations[stateKey] = "Working"
	node.Annotations[desiredDrainKey] = "drain-" + config
	l.cordon(minutes)
}

func (l *lab) cordon(minutes int) {
	node := l.node("worker0")
	node.Spec.Unschedulable = true
	node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: new(l.ago(minutes))}}
}

// reboot takes the worker down for its update.
func (l *lab) reboot(minutes int) {
	l.drain(minutes)
	node := l.node("worker0")
	node.Annotations[appliedDrainKey] = node.Annotations[desiredDrainKey]
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: l.ago(minutes)}}
}

// protect adds a ready pod to the worker, with a budget that allows no eviction now.
func (l *lab) protect(namespace, name string, desired, expected int32) {
	labels := map[string]string{"app": name}
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-0", Labels: labels}}
	pod.Spec.NodeName = "worker0"
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	budget := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	budget.Status = policyv1.PodDisruptionBudgetStatus{DesiredHealthy: desired, CurrentHealthy: desired, ExpectedPods: expected}
	l.Pods = append(l.Pods, pod)
	l.Budgets = append(l.Budgets, budget)
}

func phaseOf(parts []Part, name string) Phase {
	for _, part := range parts {
		if part.Name == name {
			return part.Phase
		}
	}
	return "missing"
}

// keysOf returns the kind, the node and the subject of each problem.
func keysOf(problems []Problem) string {
	var keys []string
	for _, problem := range problems {
		keys = append(keys, strings.Join(strings.Fields(strings.TrimPrefix(string(problem.Kind), "upgrade-")+" "+problem.Node+" "+problem.Subject), " "))
	}
	return strings.Join(keys, ", ")
}
