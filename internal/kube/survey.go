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

// Poller polls a cluster's nodes and operators, and puts little load on the cluster. It is not safe for concurrent
// use.
type Poller struct {
	client     *Client
	renewals   leaseTracker
	verifiedAt map[string]time.Time
}

// PollResult is the result of one poll.
type PollResult struct {
	Nodes     []Node
	Operators []Operator
	// NodeProblems has an entry for each node that is not healthy.
	NodeProblems map[string]Problem
	// OperatorProblems has an entry for each operator that is degraded or unavailable.
	OperatorProblems map[string]Problem
	// Skew is the API server's clock minus this host's.
	Skew time.Duration
}

// Problem is the cluster's description of what is wrong, and when it began according to this host's clock.
type Problem struct {
	Message string
	Since   time.Time
}

// NewPoller returns a poller for the cluster. It sends no request.
func (c *Client) NewPoller() *Poller {
	return &Poller{client: c, renewals: leaseTracker{clock: c.clock}, verifiedAt: map[string]time.Time{}}
}

// Poll reads the nodes and the operators. Resource types that do not exist yet are treated as empty.
func (s *Poller) Poll(ctx context.Context) (PollResult, error) {
	// The first request opens the connection that the others share.
	nodes, err := List[corev1.Node](ctx, s.client, Query{Path: nodesPath})
	if err != nil {
		return PollResult{}, err
	}
	result := PollResult{NodeProblems: map[string]Problem{}, OperatorProblems: map[string]Problem{}, Skew: s.client.Skew()}
	var group errgroup.Group
	group.Go(func() error { return s.readNodes(ctx, nodes, &result) })
	group.Go(func() error { return s.readOperators(ctx, &result) })
	if err := group.Wait(); err != nil {
		return PollResult{}, err
	}
	return result, nil
}

func (s *Poller) readNodes(ctx context.Context, objects []corev1.Node, result *PollResult) error {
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
		case node.Healthy():
			s.verifiedAt[node.Name] = now
		case node.Ready && now.Sub(s.verifiedAt[node.Name]) < healthyGrace:
			node.LeaseFresh = true
			node.KubeletReachable = true
		default:
			problem := nodeProblem(object, *node, result.Skew)
			if verified := s.verifiedAt[node.Name]; verified.After(problem.Since) {
				problem.Since = verified
			}
			result.NodeProblems[node.Name] = problem
		}
	}
	return nil
}

func nodeProblem(object corev1.Node, node Node, skew time.Duration) Problem {
	problem := Problem{Since: object.CreationTimestamp.Add(-skew)}
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady && !condition.LastTransitionTime.IsZero() {
			problem = Problem{OneLine(condition.Message), condition.LastTransitionTime.Add(-skew)}
		}
	}
	if node.Ready && !node.LeaseFresh {
		problem.Message = "the kubelet is not sending its heartbeat"
	} else if node.Ready {
		problem.Message = "the API server cannot reach the kubelet on port 10250"
	}
	return problem
}

func (s *Poller) readOperators(ctx context.Context, result *PollResult) error {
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
		result.OperatorProblems[operator.Name] = Problem{operator.Message, since.Add(-result.Skew)}
	}
	return err
}
