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

const (
	// A node that was proven done is not probed again for reprobeAfter, and stays done for
	// proofLasts while it is Ready: a busy API server delays both Leases and probes.
	reprobeAfter = time.Minute
	proofLasts   = 3 * time.Minute
)

// Survey looks at a cluster again and again, at little cost to it. It is not safe for concurrent use.
type Survey struct {
	client   *Client
	renewals leaseWatch
	proven   map[string]time.Time
}

// Glance is one look of a Survey.
type Glance struct {
	Nodes     []Node
	Operators []Operator
	// NodeTroubles has the nodes that are not done, and OperatorTroubles the operators that are degraded or unavailable.
	NodeTroubles, OperatorTroubles map[string]Trouble
	// Skew is the API server's clock less this host's.
	Skew time.Duration
}

// Trouble is the cluster's account of what is wrong, and since when by this host's clock.
type Trouble struct {
	Message string
	Since   time.Time
}

// Survey starts a survey, and sends nothing.
func (c *Client) Survey() *Survey {
	return &Survey{client: c, renewals: leaseWatch{clock: c.clock}, proven: map[string]time.Time{}}
}

// Look reads the nodes and the operators. Kinds that do not exist yet are empty.
func (s *Survey) Look(ctx context.Context) (Glance, error) {
	// The first request makes the connection that the others share.
	nodes, err := List[corev1.Node](ctx, s.client, Query{Path: nodesPath})
	if err != nil {
		return Glance{}, err
	}
	glance := Glance{NodeTroubles: map[string]Trouble{}, OperatorTroubles: map[string]Trouble{}, Skew: time.Duration(s.client.clock.skew.Load())}
	var parts errgroup.Group
	parts.Go(func() error { return s.nodes(ctx, nodes, &glance) })
	parts.Go(func() error { return s.operators(ctx, &glance) })
	if err := parts.Wait(); err != nil {
		return Glance{}, err
	}
	return glance, nil
}

func (s *Survey) nodes(ctx context.Context, objects []corev1.Node, glance *Glance) error {
	if len(objects) == 0 {
		return nil
	}
	leases, err := List[coordinationv1.Lease](ctx, s.client, Query{Path: leasesPath})
	if err != nil {
		return err
	}
	now := time.Now()
	s.renewals.update(leases, now)
	glance.Nodes = make([]Node, len(objects))
	var probes sync.WaitGroup
	for i, object := range objects {
		node := &glance.Nodes[i]
		*node = Node{Name: object.Name, Ready: isReady(object), LeaseFresh: s.renewals.fresh(object.Name, now)}
		if node.Ready && node.LeaseFresh && now.Sub(s.proven[node.Name]) > reprobeAfter {
			probes.Go(func() { node.KubeletReachable = s.client.probeKubelet(ctx, node.Name) == nil })
		}
	}
	probes.Wait()
	for i, object := range objects {
		switch node := &glance.Nodes[i]; {
		case node.Done():
			s.proven[node.Name] = now
		case node.Ready && now.Sub(s.proven[node.Name]) < proofLasts:
			node.LeaseFresh, node.KubeletReachable = true, true
		default:
			trouble := nodeTrouble(object, *node, glance.Skew)
			if proven := s.proven[node.Name]; proven.After(trouble.Since) {
				trouble.Since = proven
			}
			glance.NodeTroubles[node.Name] = trouble
		}
	}
	return nil
}

func nodeTrouble(object corev1.Node, node Node, skew time.Duration) Trouble {
	trouble := Trouble{Since: object.CreationTimestamp.Add(-skew)}
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady && !condition.LastTransitionTime.IsZero() {
			trouble = Trouble{oneLine(condition.Message), condition.LastTransitionTime.Add(-skew)}
		}
	}
	if node.Ready && !node.LeaseFresh {
		trouble.Message = "its kubelet does not renew its Lease"
	} else if node.Ready {
		trouble.Message = "the API server cannot reach its kubelet on port 10250"
	}
	return trouble
}

func (s *Survey) operators(ctx context.Context, glance *Glance) error {
	objects, err := List[configv1.ClusterOperator](ctx, s.client, Query{Path: operatorsPath})
	for _, object := range objects {
		operator := operatorOf(object)
		glance.Operators = append(glance.Operators, operator)
		if operator.Available && !operator.Degraded {
			continue
		}
		since := conditions(object.Status.Conditions).get(configv1.OperatorAvailable).LastTransitionTime
		if operator.Degraded {
			since = conditions(object.Status.Conditions).get(configv1.OperatorDegraded).LastTransitionTime
		}
		if since.IsZero() {
			since = object.CreationTimestamp
		}
		glance.OperatorTroubles[operator.Name] = Trouble{operator.Message, since.Add(-glance.Skew)}
	}
	return err
}
