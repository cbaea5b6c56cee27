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
	// defaultLeaseDuration is used for a kubelet's Lease that does not specify a duration.
	defaultLeaseDuration = 40 * time.Second
)

// Node is the state of a Kubernetes Node.
type Node struct {
	Name  string
	Ready bool
	// LeaseFresh is true if the kubelet has renewed its Lease since the given time, and the Lease has not expired.
	LeaseFresh bool
	// KubeletReachable is true if the API server can reach the kubelet. That requires the kubelet's serving
	// certificate.
	KubeletReachable bool
}

// Healthy reports whether the node has joined and is alive. Ready is not enough: a node is Ready before it has a
// serving certificate, and etcd keeps the condition while the cluster is stopped.
func (n Node) Healthy() bool { return n.Ready && n.LeaseFresh && n.KubeletReachable }

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

// leaseTracker tracks which kubelets have renewed their Lease since a given time on this host.
type leaseTracker struct {
	clock    *clusterClock
	since    time.Time
	renewals map[string]renewal
}

type renewal struct {
	renewTime time.Time
	duration  time.Duration
	// seen is when this host saw renewTime change. It is zero if no change has been seen.
	seen time.Time
}

func (l *leaseTracker) update(leases []coordinationv1.Lease, now time.Time) {
	renewals := make(map[string]renewal, len(leases))
	for _, lease := range leases {
		if lease.Spec.RenewTime == nil {
			continue
		}
		next := renewal{renewTime: renewedAt(lease), duration: defaultLeaseDuration}
		if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil {
			next.duration = time.Duration(*seconds) * time.Second
		}
		if last, known := l.renewals[lease.Name]; known && !last.renewTime.Equal(next.renewTime) {
			next.seen = now
		} else {
			next.seen = last.seen
		}
		renewals[lease.Name] = next
	}
	l.renewals = renewals
}

// renewedAt returns when the kubelet last renewed a Lease. The kubelet writes the time by the node's clock, which is
// behind after its VM was paused. The API server records the time of the same write by its own clock, so the later
// of the two is used.
func renewedAt(lease coordinationv1.Lease) time.Time {
	renewed := lease.Spec.RenewTime.Time
	for _, write := range lease.ManagedFields {
		if write.Manager == "kubelet" && write.Time != nil && write.Time.After(renewed) {
			renewed = write.Time.Time
		}
	}
	return renewed
}

// fresh reports whether a node's Lease was renewed after l.since and has not expired. It uses the Lease's own
// timestamp, or the time when this host saw it change. The second handles a node whose clock is behind the API
// server's.
func (l *leaseTracker) fresh(name string, now time.Time) bool {
	last := l.renewals[name]
	within := func(renewed, since, now time.Time) bool {
		return !renewed.IsZero() && renewed.After(since) && now.Sub(renewed) < last.duration
	}
	return within(last.renewTime, l.clock.at(l.since), l.clock.at(now)) || within(last.seen, l.since, now)
}

// probeKubelet asks the API server to call the node's kubelet.
func (c *Client) probeKubelet(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(withoutLogging(ctx), probeTimeout)
	defer cancel()
	// Do not use send, which closes connections after an error. An error here comes from the kubelet, and the
	// connection to the API is still good.
	return c.rest.Get().AbsPath(nodesPath, name, "proxy", "healthz").MaxRetries(0).Do(ctx).Error()
}
