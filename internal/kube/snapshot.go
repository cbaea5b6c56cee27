package kube

import (
	"context"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
)

// Snapshot is the state of the cluster at one moment. Its lists are sorted by name.
type Snapshot struct {
	Nodes     []Node
	Operators []Operator
	// Version is the release version, or the progress message if the install has not finished.
	Version string
	// Installed is true if the ClusterVersion is available, and neither failing nor progressing.
	Installed bool
}

// Snapshot reads the cluster's state once. A Lease is fresh only if it was renewed after since. Resource types
// that do not exist yet are treated as empty.
func (c *Client) Snapshot(ctx context.Context, since time.Time) (Snapshot, error) {
	var snapshot Snapshot
	renewals := leaseTracker{clock: c.clock, since: since}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		snapshot.Nodes, err = c.probedNodes(ctx)
		return err
	})
	group.Go(func() error {
		leases, err := List[coordinationv1.Lease](ctx, c, Query{Path: leasesPath})
		renewals.update(leases, time.Now())
		return err
	})
	group.Go(func() (err error) {
		snapshot.Operators, err = c.Operators(ctx)
		return err
	})
	group.Go(func() error {
		versions, err := List[configv1.ClusterVersion](ctx, c, versionQuery)
		for _, version := range versions {
			snapshot.Version = summarizeVersion(version)
			snapshot.Installed = installComplete(version)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return Snapshot{}, err
	}
	for i, node := range snapshot.Nodes {
		snapshot.Nodes[i].LeaseFresh = renewals.fresh(node.Name, time.Now())
	}
	return snapshot, nil
}

func (c *Client) probedNodes(ctx context.Context) ([]Node, error) {
	objects, err := List[corev1.Node](ctx, c, Query{Path: nodesPath})
	if len(objects) == 0 {
		return nil, err
	}
	nodes := make([]Node, len(objects))
	var probes sync.WaitGroup
	for i, object := range objects {
		probes.Go(func() {
			nodes[i] = Node{Name: object.Name, Ready: isReady(object), KubeletReachable: c.probeKubelet(ctx, object.Name) == nil}
		})
	}
	probes.Wait()
	return nodes, nil
}
