package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/report"
)

// WaitNodes returns once each of the named nodes is done: Ready, with its Lease renewed
// after since, and its kubelet answering through the API.
func (c *Client) WaitNodes(ctx context.Context, hostnames []string, since time.Time, progress Progress) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		w          = &witness{progress: progress}
		nodeViews  = Follow[corev1.Node](ctx, c, Query{Path: nodesPath})
		leaseViews = Follow[coordinationv1.Lease](ctx, c, Query{Path: leasesPath})
		nodes      *View[corev1.Node]
		leases     *View[coordinationv1.Lease]
		renewals   = leaseWatch{clock: c.clock, since: since}
		kubelets   = newProber(c)
	)
	for {
		select {
		case <-ctx.Done():
			return w.giveUp(ctx, report.KindUnsettled, "the nodes")
		case view := <-nodeViews:
			nodes = &view
		case view := <-leaseViews:
			if leases = &view; view.Err == nil {
				renewals.update(view.Items, time.Now())
			}
		case result := <-kubelets.results:
			kubelets.record(result)
		}
		switch {
		case nodes != nil && nodes.Err != nil:
			w.lose(nodes.Err)
		case leases != nil && leases.Err != nil:
			w.lose(leases.Err)
		case nodes != nil && leases != nil:
			var waiting, details []string
			for _, name := range hostnames {
				lack := nodeLacks(nodes.Items, name, renewals.fresh(name, time.Now()))
				if lack != "" {
					kubelets.forget(name)
				} else if answered, err := kubelets.check(ctx, name); !answered {
					lack = "has a kubelet that does not answer"
					if err != nil {
						details = append(details, fmt.Sprintf("%s, whose serving certificate may await approval: %s", name, oneLine(err.Error())))
					}
				}
				if lack != "" {
					waiting = append(waiting, name+" "+lack)
				}
			}
			note := fmt.Sprintf("%d of %d nodes done", len(hostnames)-len(waiting), len(hostnames))
			if len(waiting) == 0 {
				w.see(note)
				return nil
			}
			w.see(note+"; "+someOf(waiting), details...)
		}
	}
}

func nodeLacks(nodes []corev1.Node, name string, leaseFresh bool) string {
	switch i := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == name }); {
	case i < 0:
		return "has not joined"
	case !leaseFresh:
		return "has not renewed its lease"
	case !isReady(nodes[i]):
		return "is not Ready"
	}
	return ""
}
