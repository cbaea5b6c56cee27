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

// WaitNodes waits until each of the given nodes is Ready, has renewed its Lease after since, and has a kubelet
// that responds through the API.
func (c *Client) WaitNodes(ctx context.Context, hostnames []string, since time.Time, progress Progress) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		w          = &waitTracker{progress: progress}
		nodeViews  = Follow[corev1.Node](ctx, c, Query{Path: nodesPath})
		leaseViews = Follow[coordinationv1.Lease](ctx, c, Query{Path: leasesPath})
		nodes      *View[corev1.Node]
		leases     *View[coordinationv1.Lease]
		renewals   = leaseTracker{clock: c.clock, since: since}
		kubelets   = newProber(c)
	)
	for {
		select {
		case <-ctx.Done():
			return w.abortError(ctx, report.KindUnsettled, "the nodes")
		case view := <-nodeViews:
			nodes = &view
		case view := <-leaseViews:
			leases = &view
			if view.Err == nil {
				renewals.update(view.Items, time.Now())
			}
		case result := <-kubelets.results:
			kubelets.record(result)
		}
		switch {
		case nodes != nil && nodes.Err != nil:
			w.observeError(nodes.Err)
		case leases != nil && leases.Err != nil:
			w.observeError(leases.Err)
		case nodes != nil && leases != nil:
			var waiting, details []string
			for _, name := range hostnames {
				problem := notReadyReason(nodes.Items, name, renewals.fresh(name, time.Now()))
				if problem != "" {
					kubelets.forget(name)
				} else if responded, err := kubelets.check(ctx, name); !responded {
					problem = "has a kubelet that has not responded yet"
					if err != nil {
						details = append(details, fmt.Sprintf("the serving certificate of %s may be waiting for approval: %s", name, oneLine(err.Error())))
					}
				}
				if problem != "" {
					waiting = append(waiting, name+" "+problem)
				}
			}
			note := fmt.Sprintf("%d of %d nodes are ready", len(hostnames)-len(waiting), len(hostnames))
			if len(waiting) == 0 {
				w.observe(note)
				return nil
			}
			w.observe(note+"; "+shortList(waiting), details...)
		}
	}
}

// notReadyReason says why a node is not ready, or returns "" if it is Ready and its Lease is fresh.
func notReadyReason(nodes []corev1.Node, name string, leaseFresh bool) string {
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
