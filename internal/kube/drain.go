package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upikit/upikit/report"
)

// Drain cordons a node and evicts its pods, respecting their disruption budgets. Static pods, DaemonSet pods and
// finished pods stay. If the drain does not finish, the node is uncordoned. A node that does not exist counts as
// drained.
func (c *Client) Drain(ctx context.Context, hostname string, progress Progress) error {
	w := &waitTracker{progress: progress}
	for {
		remaining, err := c.evictPods(ctx, hostname)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			w.observeError(err)
		case len(remaining) == 0:
			return nil
		default:
			w.observe(fmt.Sprintf("draining %s; not evicted yet: %s", hostname, shortList(remaining)), remaining...)
		}
		select {
		case <-ctx.Done():
			_ = c.Uncordon(context.WithoutCancel(ctx), hostname) // Report the drain's error, not this one.
			return w.abortError(ctx, report.KindUnsettled, "node "+hostname+" to drain")
		case <-time.After(time.Second):
		}
	}
}

// Uncordon marks a node as schedulable. A node that does not exist is not an error.
func (c *Client) Uncordon(ctx context.Context, hostname string) error {
	if _, err := c.cordon(ctx, hostname, false); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (c *Client) cordon(ctx context.Context, hostname string, on bool) (corev1.Node, error) {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, on)
	return decode[corev1.Node](c.send(ctx, c.rest.Patch(types.MergePatchType).AbsPath(nodesPath, hostname).Body(patch)))
}

// evictPods tries once to evict each pod of a node, and returns the pods that are still there.
func (c *Client) evictPods(ctx context.Context, hostname string) (remaining []string, err error) {
	node, err := c.cordon(ctx, hostname, true)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	pods, err := decode[list[corev1.Pod]](c.send(ctx, c.rest.Get().AbsPath("/api/v1/pods").Param("fieldSelector", "spec.nodeName="+hostname)))
	for _, pod := range slices.DeleteFunc(pods.Items, IgnoredByDrain) {
		name := "pod " + pod.Namespace + "/" + pod.Name
		if pod.DeletionTimestamp != nil {
			// Only the kubelet can finish a deletion, so do not wait for it on a node that is not Ready.
			if isReady(node) {
				remaining = append(remaining, name)
			}
			continue
		}
		eviction := fmt.Appendf(nil, `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, pod.Name)
		request := c.rest.Post().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "eviction")
		_, err := c.send(ctx, request.SetHeader("Content-Type", "application/json").Body(eviction))
		if apierrors.IsTooManyRequests(err) {
			name += " (its disruption budget does not allow eviction)"
		} else if err != nil && !apierrors.IsNotFound(err) {
			name += " (" + err.Error() + ")"
		}
		remaining = append(remaining, name)
	}
	return remaining, err
}

// IgnoredByDrain reports whether a pod is a static pod, belongs to a DaemonSet, or has finished.
func IgnoredByDrain(pod corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(&pod)
	daemon := owner != nil && owner.Kind == "DaemonSet"
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return static || daemon || finished
}

// DeleteNode deletes a Node object. A node that does not exist is not an error.
func (c *Client) DeleteNode(ctx context.Context, hostname string) error {
	return c.Delete(ctx, nodesPath+"/"+hostname)
}
