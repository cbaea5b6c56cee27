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
	// A node that was verified as healthy is not probed again for reprobeAfter. While it is Ready, it counts as
	// healthy for healthyGrace, because a busy API server delays both Leases and probes.
	reprobeAfter = time.Minute
	healthyGrace = 3 * time.Minute
)

// Survey polls a cluster's nodes and operators, and puts little load on the cluster. It is not safe for concurrent
// use.
type Survey struct {
	client     *Client
	renewals   leaseTracker
	verifiedAt map[string]time.Time
}

// Glance is the result of one poll.
type Glance struct {
	Nodes     []Node
	Operators []Operator
	// NodeTroubles has an entry for each node that is not healthy.
	NodeTroubles map[string]Trouble
	// OperatorTroubles has an entry for each operator that is degraded or unavailable.
	OperatorTroubles map[string]Trouble
	// Skew is the API server's clock minus this host's.
	Skew time.Duration
}

// Trouble is the cluster's description of what is wrong, and when it began according to this host's clock.
type Trouble struct {
	Message string
	Since   time.Time
}

// Survey returns a poller for the cluster. It sends no request.
func (c *Client) Survey() *Survey {
	return &Survey{client: c, renewals: leaseTracker{clock: c.clock}, verifiedAt: map[string]time.Time{}}
}

// Look reads the nodes and the operators. Resource types that do not exist yet are treated as empty.
func (s *Survey) Look(ctx context.Context) (Glance, error) {
	// The first request opens the connection that the others share.
	nodes, err := List[corev1.Node](ctx, s.client, Query{Path: nodesPath})
	if err != nil {
		return Glance{}, err
	}
	result := Glance{NodeTroubles: map[string]Trouble{}, OperatorTroubles: map[string]Trouble{}, Skew: time.Duration(s.client.clock.skew.Load())}
	var group errgroup.Group
	group.Go(func() error { return s.readNodes(ctx, nodes, &result) })
	group.Go(func() error { return s.readOperators(ctx, &result) })
	if err := group.Wait(); err != nil {
		return Glance{}, err
	}
	return result, nil
}

func (s *Survey) readNodes(ctx context.Context, objects []corev1.Node, result *Glance) error {
	if len(objects) == 0 {
		return nil
	}
	leases, err := List[coordinationv1.Lease](ctx, s.client, Query{Path: leasesPath})
	if err != nil {
		return err
	}
	now := time.Now()
	s.renewals.update(leases, now)
	result.Nodes = make([]Node, len(objects))
	var probes sync.WaitGroup
	for i, object := range objects {
		node := &result.Nodes[i]
		*node = Node{Name: object.Name, Ready: isReady(object), LeaseFresh: s.renewals.fresh(object.Name, now)}
		if node.Ready && node.LeaseFresh && now.Sub(s.verifiedAt[node.Name]) > reprobeAfter {
			probes.Go(func() { node.KubeletReachable = s.client.probeKubelet(ctx, node.Name) == nil })
		}
	}
	probes.Wait()
	for i, object := range objects {
		switch node := &result.Nodes[i]; {
		case node.Done():
			s.verifiedAt[node.Name] = now
		case node.Ready && now.Sub(s.verifiedAt[node.Name]) < healthyGrace:
			node.LeaseFresh = true
			node.KubeletReachable = true
		default:
			problem := nodeProblem(object, *node, result.Skew)
			if verified := s.verifiedAt[node.Name]; verified.After(problem.Since) {
				problem.Since = verified
			}
			result.NodeTroubles[node.Name] = problem
		}
	}
	return nil
}

func nodeProblem(object corev1.Node, node Node, skew time.Duration) Trouble {
	problem := Trouble{Since: object.CreationTimestamp.Add(-skew)}
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady && !condition.LastTransitionTime.IsZero() {
			problem = Trouble{oneLine(condition.Message), condition.LastTransitionTime.Add(-skew)}
		}
	}
	if node.Ready && !node.LeaseFresh {
		problem.Message = "the kubelet is not renewing its Lease"
	} else if node.Ready {
		problem.Message = "the API server cannot reach the kubelet on port 10250"
	}
	return problem
}

func (s *Survey) readOperators(ctx context.Context, result *Glance) error {
	objects, err := List[configv1.ClusterOperator](ctx, s.client, Query{Path: operatorsPath})
	for _, object := range objects {
		operator := operatorOf(object)
		result.Operators = append(result.Operators, operator)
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
		result.OperatorTroubles[operator.Name] = Trouble{operator.Message, since.Add(-result.Skew)}
	}
	return err
}
