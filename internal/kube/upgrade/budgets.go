package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
)

// protection is a disruption budget that refuses the eviction of a pod.
type protection struct {
	budget policyv1.PodDisruptionBudget
	pod    corev1.Pod
	// overlapping is the name of a second budget that selects the pod, if there is one.
	overlapping string
}

// protections returns each budget that refuses an eviction from one of the nodes, with the first such pod.
func (c Cluster) protections(nodes ...string) []protection {
	var all []protection
	for _, pod := range c.Pods {
		if !slices.Contains(nodes, pod.Spec.NodeName) {
			continue
		}
		found, protected := c.protectionOf(pod)
		known := slices.ContainsFunc(all, func(p protection) bool { return p.name() == found.name() })
		if protected && !known {
			all = append(all, found)
		}
	}
	return all
}

// protectionOf decides as the API server does whether a budget refuses the eviction of a pod.
func (c Cluster) protectionOf(pod corev1.Pod) (protection, bool) {
	if kube.IgnoredByDrain(pod) || pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil {
		return protection{}, false
	}
	budgets := slices.DeleteFunc(slices.Clone(c.Budgets), func(budget policyv1.PodDisruptionBudget) bool { return !selects(budget, pod) })
	if len(budgets) == 0 {
		return protection{}, false
	}
	found := protection{budget: budgets[0], pod: pod}
	if len(budgets) > 1 {
		found.overlapping = budgets[1].Name
		return found, true
	}
	status := found.budget.Status
	policy := found.budget.Spec.UnhealthyPodEvictionPolicy
	alwaysAllowed := policy != nil && *policy == policyv1.AlwaysAllow
	enoughHealthy := status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0
	if !isPodReady(pod) && (alwaysAllowed || enoughHealthy) {
		return protection{}, false
	}
	return found, status.DisruptionsAllowed == 0
}

func selects(budget policyv1.PodDisruptionBudget, pod corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

func isPodReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(found corev1.PodCondition) bool {
		return found.Type == corev1.PodReady && found.Status == corev1.ConditionTrue
	})
}

func (p protection) name() string { return p.budget.Namespace + "/" + p.budget.Name }

// managed reports whether the budget belongs to an operator, which may change it or move its pods when a node is cordoned.
func (p protection) managed() bool {
	return strings.HasPrefix(p.budget.Namespace, "openshift-") || len(p.budget.OwnerReferences) > 0
}

// guardsControlPlane reports whether this is one of the budgets with which OpenShift makes a control plane node wait
// for the previous one.
func (p protection) guardsControlPlane() bool {
	return strings.HasPrefix(p.budget.Namespace, "openshift-") && strings.HasSuffix(p.budget.Name, "-guard-pdb")
}

// permanent reports whether the eviction is refused even if all of the budget's pods are healthy.
func (p protection) permanent() bool {
	status := p.budget.Status
	needsAll := status.ObservedGeneration >= p.budget.Generation && status.ExpectedPods > 0 && status.DesiredHealthy >= status.ExpectedPods
	return !p.managed() && (needsAll || p.overlapping != "")
}

// exhaustedAt returns when the budget last stopped allowing evictions, or zero if that is not known.
func (p protection) exhaustedAt() time.Time {
	allowed := meta.FindStatusCondition(p.budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
	if allowed == nil || allowed.Status != metav1.ConditionFalse {
		return time.Time{}
	}
	return allowed.LastTransitionTime.Time
}

// budgetProblem describes a protection. The message ends with the effect on the node, such as "cannot be drained".
func (c Cluster) budgetProblem(p protection, effect string) Problem {
	status := p.budget.Status
	node := p.pod.Spec.NodeName
	problem := Problem{
		Kind: warning.UpgradeDrainBlocked, Node: node, Subject: p.name(),
		Message: fmt.Sprintf("the disruption budget %s does not allow the eviction of the pod %s, so the node %s %s", p.name(), p.pod.Name, node, effect),
		Evidence: []string{fmt.Sprintf("the budget requires %d of %d pods to stay healthy, and %d are healthy now",
			status.DesiredHealthy, status.ExpectedPods, status.CurrentHealthy)},
	}
	remove := shell.Sprintf("`upikit oc -- delete poddisruptionbudget -n %s %s`", p.budget.Namespace, p.budget.Name)
	switch {
	case p.overlapping != "":
		problem.Evidence = []string{"the budget " + p.overlapping + " selects the pod too, and a pod with two budgets cannot be evicted"}
		problem.Remedy = "Change the selector of one budget, or delete one with " + remove + "."
	case p.permanent():
		problem.Remedy = "Add a replica, lower the budget, or delete it with " + remove + "."
	case p.guardsControlPlane():
		problem.Remedy = shell.Sprintf("Do not delete this pod, which protects the control plane. Run `upikit oc -- get pods -n %s -o wide` ", p.pod.Namespace) +
			"to see which other control plane node is not healthy."
	default:
		problem.Remedy = shell.Sprintf("Run `upikit oc -- get pods -n %s -o wide` to see why the other pods are not ready. ", p.pod.Namespace) +
			shell.Sprintf("If the application may be down for a while, run `upikit oc -- delete pod -n %s %s` while the node is being drained.", p.pod.Namespace, p.pod.Name)
	}
	for _, pod := range c.Pods {
		if reason := kube.PodProblem(pod); reason != "" && selects(p.budget, pod) {
			problem.Evidence = append(problem.Evidence, "the pod "+pod.Name+" is not running: "+reason)
		}
	}
	problem.Evidence = firstFew(problem.Evidence)
	return problem
}
