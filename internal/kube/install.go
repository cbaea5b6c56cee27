package kube

import (
	"context"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/report"
)

const (
	// operatorGrace is how long an operator of a cluster in use may be unavailable or progressing
	// before the wait goes on without it.
	operatorGrace = 15 * time.Minute
	// inUseAfter is the age at which a cluster counts as in use, even if the caller does not know that it is.
	inUseAfter = time.Hour
)

// Expectation is what a caller knows of the cluster that it waits for. The zero value suits a first install.
type Expectation struct {
	// InUse says that the first install has finished.
	InUse bool
	// Started is when the control plane was last started, by this host's clock.
	Started time.Time
	// Required names operators that must settle, even in a cluster in use.
	Required []string
}

// WaitOperators waits until the operators have settled.
//
// In a first install it does what openshift-install does: the ClusterVersion must be complete,
// and then every operator must be available and have stopped progressing for 30 seconds.
//
// In a cluster in use, the ClusterVersion is not waited for, because a single degraded operator
// or an upgrade keeps it from being complete. An operator gets 15 minutes to settle.
// Warnings then tells what is left.
func (c *Client) WaitOperators(ctx context.Context, expected Expectation, progress Progress) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		w         = &witness{progress: progress}
		versions  = Follow[configv1.ClusterVersion](ctx, c, versionQuery)
		operators = Follow[configv1.ClusterOperator](ctx, c, Query{Path: operatorsPath})
		tick      = time.Tick(RetryInterval)
		version   *View[configv1.ClusterVersion]
		current   *View[configv1.ClusterOperator]
		judge     = operatorJudge{Expectation: expected, began: time.Now(), rest: restWatch{clock: c.clock}}
		complete  = expected.InUse
	)
	for {
		select {
		case <-ctx.Done():
			if complete {
				return w.giveUp(ctx, report.KindUnsettled, "the operators to settle")
			}
			return w.giveUp(ctx, report.KindInstall, "the install")
		case view := <-versions:
			version = &view
			if len(view.Items) == 1 {
				judge.InUse = judge.InUse || completedBefore(view.Items[0], c.clock.at(judge.began).Add(-inUseAfter))
				complete = complete || judge.InUse || installComplete(view.Items[0])
			}
		case view := <-operators:
			current = &view
		case <-tick:
		}
		switch {
		case !complete && version != nil && version.Err != nil:
			w.lose(version.Err)
		case current != nil && current.Err != nil:
			w.lose(current.Err)
		case version == nil || current == nil:
		case !complete:
			judge.awaited(current.Items, time.Now())
			note, details := describeVersion(version.Items)
			w.see(note+"; "+countOperators(current.Items), append(details, operatorTroubles(current.Items)...)...)
		default:
			if len(current.Items) > 0 && len(judge.awaited(current.Items, time.Now())) == 0 {
				// Time passing is no evidence while a watch may be dead, so look once more.
				items, err := List[configv1.ClusterOperator](ctx, c, Query{Path: operatorsPath})
				if ctx.Err() != nil {
					continue
				}
				if err != nil {
					w.lose(err)
					continue
				}
				current.Items = items
			}
			awaited := judge.awaited(current.Items, time.Now())
			note := countOperators(current.Items)
			if len(awaited) > 0 {
				note += "; waiting for these to stay stable for 30s: " + someOf(awaited)
			}
			w.see(note, operatorTroubles(current.Items)...)
			if len(current.Items) > 0 && len(awaited) == 0 {
				return nil
			}
		}
	}
}

// operatorJudge decides which operators one wait still has to wait for.
type operatorJudge struct {
	Expectation
	began time.Time
	rest  restWatch
}

// awaited names the operators that keep the wait from ending.
func (j *operatorJudge) awaited(objects []configv1.ClusterOperator, now time.Time) []string {
	restless := j.rest.restless(objects, now)
	var names []string
	for _, object := range objects {
		if slices.Contains(restless, object.Name) && !j.excused(object, now) {
			names = append(names, object.Name)
		}
	}
	return names
}

// excused reports whether the wait should go on without an operator that has not settled.
func (j *operatorJudge) excused(object configv1.ClusterOperator, now time.Time) bool {
	if !j.InUse || slices.Contains(j.Required, object.Name) {
		return false
	}
	if now.Sub(j.began) > operatorGrace {
		return true
	}
	started := j.rest.clock.at(j.Started)
	all := conditions(object.Status.Conditions)
	degraded := all.get(configv1.OperatorDegraded)
	if degraded.Status == configv1.ConditionTrue && degraded.LastTransitionTime.Time.Before(started) {
		// It was broken before the start, so the start is not what it has to recover from.
		return true
	}
	// The time for which the cluster was off does not count against an operator.
	lastChange := slices.MaxFunc([]time.Time{
		started,
		all.get(configv1.OperatorAvailable).LastTransitionTime.Time,
		all.get(configv1.OperatorProgressing).LastTransitionTime.Time,
	}, time.Time.Compare)
	return j.rest.clock.at(now).Sub(lastChange) > operatorGrace
}

func describeVersion(found []configv1.ClusterVersion) (note string, details []string) {
	if len(found) == 0 {
		return "the cluster has no ClusterVersion yet", nil
	}
	all := conditions(found[0].Status.Conditions)
	if all.isTrue(versionFailing) {
		details = append(details, "failing: "+oneLine(all.get(versionFailing).Message))
	}
	if all.get(configv1.OperatorProgressing).Message == "" {
		return "the ClusterVersion is not available yet", details
	}
	return summarizeVersion(found[0]), details
}
