package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
)

// restPeriod is how long openshift-install wants each operator not to have been progressing.
const restPeriod = 30 * time.Second

// Operator is the state of a ClusterOperator.
type Operator struct {
	Name      string
	Available bool
	// Progressing is also true of an operator that has not said yet.
	Progressing bool
	Degraded    bool
	// Message is the operator's account of what is wrong or under way, on one line.
	Message string
	// Since is when Progressing last changed, by the cluster's clock.
	Since time.Time
}

// Settled says whether the operator is available and not progressing. It may still be degraded.
func (o Operator) Settled() bool { return o.Available && !o.Progressing }

// Operators takes one look at the ClusterOperators.
func (c *Client) Operators(ctx context.Context) ([]Operator, error) {
	objects, err := List[configv1.ClusterOperator](ctx, c, Query{Path: operatorsPath})
	var operators []Operator
	for _, object := range objects {
		operators = append(operators, operatorOf(object))
	}
	return operators, err
}

func operatorOf(object configv1.ClusterOperator) Operator {
	all := conditions(object.Status.Conditions)
	operator := Operator{
		Name:        object.Name,
		Available:   all.isTrue(configv1.OperatorAvailable),
		Progressing: !all.isFalse(configv1.OperatorProgressing),
		Degraded:    all.isTrue(configv1.OperatorDegraded),
		Since:       all.get(configv1.OperatorProgressing).LastTransitionTime.Time,
	}
	explain := func(applies bool, kind configv1.ClusterStatusConditionType) {
		if applies && operator.Message == "" {
			operator.Message = oneLine(all.get(kind).Message)
		}
	}
	explain(operator.Degraded, configv1.OperatorDegraded)
	explain(!operator.Available, configv1.OperatorAvailable)
	explain(operator.Progressing, configv1.OperatorProgressing)
	return operator
}

// restWatch tells which operators have been at rest for long enough.
type restWatch struct {
	clock   *clusterClock
	resting map[string]sighting
}

// sighting is when this host first saw an operator's transition.
type sighting struct{ transition, seen time.Time }

// restless names the operators that have not settled, or only lately. One rests
// when the cluster's clock says so, or when this host has seen it unchanged for the
// whole period, which covers a timestamp from a node whose clock runs ahead.
func (r *restWatch) restless(objects []configv1.ClusterOperator, now time.Time) []string {
	var names []string
	resting := make(map[string]sighting, len(objects))
	for _, object := range objects {
		operator := operatorOf(object)
		if !operator.Settled() {
			names = append(names, operator.Name)
			continue
		}
		first, known := r.resting[operator.Name]
		if !known || !first.transition.Equal(operator.Since) {
			first = sighting{transition: operator.Since, seen: now}
		}
		resting[operator.Name] = first
		if r.clock.at(now).Sub(operator.Since) <= restPeriod && now.Sub(first.seen) <= restPeriod {
			names = append(names, operator.Name)
		}
	}
	r.resting = resting
	return names
}

func countOperators(objects []configv1.ClusterOperator) string {
	if len(objects) == 0 {
		return "no operator has reported yet"
	}
	settled, degraded := 0, []string{}
	for _, object := range objects {
		operator := operatorOf(object)
		if operator.Settled() {
			settled++
		}
		if operator.Degraded {
			degraded = append(degraded, operator.Name)
		}
	}
	note := fmt.Sprintf("%d of %d operators settled", settled, len(objects))
	if len(degraded) > 0 {
		note += "; degraded: " + someOf(degraded)
	}
	return note
}

// operatorTroubles quotes the first few operators that have something to say.
func operatorTroubles(objects []configv1.ClusterOperator) []string {
	const limit = 5
	var troubles []string
	for _, object := range objects {
		if operator := operatorOf(object); operator.Message != "" && len(troubles) < limit {
			troubles = append(troubles, operator.Name+": "+operator.Message)
		}
	}
	return troubles
}

func someOf(names []string) string {
	const limit = 4
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}
