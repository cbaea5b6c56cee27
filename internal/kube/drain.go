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

// Drain cordons a node and evicts its pods, within their disruption budgets, until none is left but those
// that belong to the node itself. If it gives up, the node takes pods again. A node that is not there is drained.
func (c *Client) Drain(ctx context.Context, hostname string, progress Progress) error {
	w := &witness{progress: progress}
	for {
		left, err := c.evictFrom(ctx, hostname)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			w.lose(err)
		case len(left) == 0:
			return nil
		default:
			w.see(fmt.Sprintf("%s still has %s", hostname, someOf(left)), left...)
		}
		select {
		case <-ctx.Done():
			_ = c.Uncordon(context.WithoutCancel(ctx), hostname) // the drain's failure is the one to report
			return w.giveUp(ctx, report.KindUnsettled, "the drain of "+hostname)
		case <-time.After(time.Second):
		}
	}
}

// Uncordon lets a node take pods again. It is fine if there is none.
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

// evictFrom makes one round, and names the pods that have yet to go.
func (c *Client) evictFrom(ctx context.Context, hostname string) (left []string, err error) {
	node, err := c.cordon(ctx, hostname, true)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	pods, err := decode[list[corev1.Pod]](c.send(ctx, c.rest.Get().AbsPath("/api/v1/pods").Param("fieldSelector", "spec.nodeName="+hostname)))
	for _, pod := range slices.DeleteFunc(pods.Items, staysWithNode) {
		name := "pod " + pod.Namespace + "/" + pod.Name
		if pod.DeletionTimestamp != nil {
			// Only a kubelet finishes a deletion.
			if isReady(node) {
				left = append(left, name)
			}
			continue
		}
		eviction := fmt.Appendf(nil, `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, pod.Name)
		_, err := c.send(ctx, c.rest.Post().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "eviction").SetHeader("Content-Type", "application/json").Body(eviction))
		if apierrors.IsTooManyRequests(err) {
			name += " (its disruption budget forbids the eviction)"
		} else if err != nil && !apierrors.IsNotFound(err) {
			name += " (" + err.Error() + ")"
		}
		left = append(left, name)
	}
	return left, err
}

func staysWithNode(pod corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(&pod)
	return static || owner != nil && owner.Kind == "DaemonSet" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// DeleteNode removes a Node. It is fine if there is none.
func (c *Client) DeleteNode(ctx context.Context, hostname string) error {
	return c.Discard(ctx, nodesPath+"/"+hostname)
}
