package kube

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	nodesPath    = "/api/v1/nodes"
	leasesPath   = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	probeTimeout = 5 * time.Second
	// kubeletLease is how long a kubelet's Lease lasts unless it says otherwise.
	kubeletLease = 40 * time.Second
)

// Node is the state of a Kubernetes Node.
type Node struct {
	Name  string
	Ready bool
	// LeaseFresh says that the kubelet has renewed its Lease since the given time, and that it has not run out.
	LeaseFresh bool
	// KubeletReachable says that the API server reaches the kubelet, which takes its serving certificate.
	KubeletReachable bool
}

// Done says whether the node has joined and is alive. Ready alone is no evidence: it
// comes before the serving certificate, and etcd keeps it while a cluster is off.
func (n Node) Done() bool { return n.Ready && n.LeaseFresh && n.KubeletReachable }

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

// leaseWatch tells which kubelets have renewed their Lease since a moment on this host.
type leaseWatch struct {
	clock    *clusterClock
	since    time.Time
	renewals map[string]renewal
}

type renewal struct {
	stamp time.Time
	lasts time.Duration
	// seen is when this host saw the stamp change, if it has.
	seen time.Time
}

func (l *leaseWatch) update(leases []coordinationv1.Lease, now time.Time) {
	renewals := make(map[string]renewal, len(leases))
	for _, lease := range leases {
		if lease.Spec.RenewTime == nil {
			continue
		}
		next := renewal{stamp: lease.Spec.RenewTime.Time, lasts: kubeletLease}
		if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil {
			next.lasts = time.Duration(*seconds) * time.Second
		}
		if last, known := l.renewals[lease.Name]; known && !last.stamp.Equal(next.stamp) {
			next.seen = now
		} else {
			next.seen = last.seen
		}
		renewals[lease.Name] = next
	}
	l.renewals = renewals
}

// fresh goes by the Lease's own stamp, or by having seen it change, which covers a
// node whose clock is behind the API server's.
func (l *leaseWatch) fresh(name string, now time.Time) bool {
	last := l.renewals[name]
	within := func(renewed, since, now time.Time) bool {
		return !renewed.IsZero() && renewed.After(since) && now.Sub(renewed) < last.lasts
	}
	return within(last.stamp, l.clock.at(l.since), l.clock.at(now)) || within(last.seen, l.since, now)
}

// probeKubelet asks the API server to call the node's kubelet.
func (c *Client) probeKubelet(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(quiet(ctx), probeTimeout)
	defer cancel()
	// Not through send: a failure here is the kubelet's, and the connection is worth keeping.
	return c.rest.Get().AbsPath(nodesPath, name, "proxy", "healthz").MaxRetries(0).Do(ctx).Error()
}
