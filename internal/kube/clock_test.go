package kube

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func clockAheadBy(skew time.Duration) *clusterClock {
	clock := new(clusterClock)
	clock.skew.Store(int64(skew))
	return clock
}

func TestOperatorStabilityWithClockSkew(t *testing.T) {
	now := time.Now()
	stoppedAt := func(at time.Time) []configv1.ClusterOperator {
		var operator configv1.ClusterOperator
		operator.Status.Conditions = conditions{
			{Type: "Available", Status: configv1.ConditionTrue},
			{Type: "Progressing", Status: configv1.ConditionFalse, LastTransitionTime: metav1.NewTime(at)},
		}
		return []configv1.ClusterOperator{operator}
	}
	tracker := stabilityTracker{clock: clockAheadBy(-time.Hour)}
	for _, step := range []struct {
		name           string
		stopped, after time.Duration
		stable         bool
	}{
		{"just stopped progressing, cluster clock an hour behind", -time.Hour, 0, false},
		{"stopped progressing a minute ago, cluster clock an hour behind", -time.Hour - time.Minute, 0, true},
		{"timestamp in the future", time.Hour, 0, false},
		{"flapped between two checks", time.Hour + time.Second, 20 * time.Second, false},
		{"20 s after the flap", time.Hour + time.Second, 40 * time.Second, false},
		{"31 s after the flap", time.Hour + time.Second, 51 * time.Second, true},
	} {
		if got := len(tracker.unstable(stoppedAt(now.Add(step.stopped)), now.Add(step.after))) == 0; got != step.stable {
			t.Errorf("%s: stable is %v", step.name, got)
		}
	}
}

func TestLeaseFreshnessWithClockSkew(t *testing.T) {
	now := time.Now()
	for _, test := range []struct {
		name        string
		skew, since time.Duration
		stamps      []time.Duration
		fresh       bool
	}{
		{"no lease", 0, -time.Minute, nil, false},
		{"renewed since the start", 0, -time.Minute, []time.Duration{-time.Second}, true},
		{"renewed before the start", 0, -time.Second, []time.Duration{-5 * time.Second}, false},
		{"renewed since the start, but expired", 0, -time.Hour, []time.Duration{-time.Minute}, false},
		{"cluster behind", -time.Hour, -time.Minute, []time.Duration{-time.Hour - time.Second}, true},
		{"cluster ahead, lease old", time.Hour, -time.Minute, []time.Duration{30 * time.Minute}, false},
		{"node behind, seen twice unchanged", 0, -time.Minute, []time.Duration{-time.Hour, -time.Hour}, false},
		{"node behind, renewal observed", 0, -time.Minute, []time.Duration{-time.Hour, -time.Hour + 10*time.Second}, true},
	} {
		leases := leaseTracker{clock: clockAheadBy(test.skew), since: now.Add(test.since)}
		for _, stamp := range test.stamps {
			renewed := metav1.NewMicroTime(now.Add(stamp))
			leases.update([]coordinationv1.Lease{{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: coordinationv1.LeaseSpec{RenewTime: &renewed}}}, now)
		}
		if got := leases.fresh("n", now); got != test.fresh {
			t.Errorf("%s: fresh is %v", test.name, got)
		}
	}
}
