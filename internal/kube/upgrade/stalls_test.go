package upgrade

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
)

func (l *lab) degradePool(minutes int) {
	l.pool(workerPool).Status.Conditions = []mcfgv1.MachineConfigPoolCondition{
		{Type: mcfgv1.MachineConfigPoolDegraded, Status: corev1.ConditionTrue, LastTransitionTime: l.ago(minutes)},
	}
}

func TestAProblemIsAStallOnlyAfterItsLimit(t *testing.T) {
	for name, c := range map[string]struct {
		begin   func(l *lab, minutesAgo int)
		minutes int
		want    string
	}{
		"a budget with an unready pod": {func(l *lab, ago int) {
			l.drain(ago)
			l.protect("shop", "db", 1, 2)
		}, 10, "drain-blocked worker0 shop/db"},
		"a guard budget": {func(l *lab, ago int) {
			l.drain(ago)
			l.protect("openshift-etcd", "etcd-guard-pdb", 2, 2)
		}, 10, "drain-blocked worker0 openshift-etcd/etcd-guard-pdb"},
		"a pod that stays": {func(l *lab, ago int) {
			l.drain(ago)
			l.protect("shop", "db", 1, 2)
			l.Budgets = nil
		}, 30, "drain-blocked worker0"},
		"a reboot":        {(*lab).reboot, 20, "node-unavailable worker0"},
		"a cordon":        {(*lab).cordon, 20, "node-unavailable worker0"},
		"a degraded pool": {(*lab).degradePool, 5, "pool-degraded worker"},
		"an unavailable operator": {func(l *lab, ago int) {
			l.set(&l.Operators[0].Status.Conditions, configv1.OperatorAvailable, "False", "", "", ago)
		}, 20, "operator etcd"},
		"a degraded operator": {func(l *lab, ago int) {
			l.set(&l.Operators[0].Status.Conditions, configv1.OperatorDegraded, "True", "", "", ago)
		}, 40, "operator etcd"},
		"a failing version": {func(l *lab, ago int) {
			l.set(&l.Version.Status.Conditions, versionFailing, "True", "", "", ago)
		}, 20, "operator version"},
	} {
		stalls := func(minutesAgo, startedAgo int) string {
			l := newLab()
			l.Skew = 3 * time.Hour
			l.accept()
			c.begin(l, minutesAgo)
			return keysOf(l.Stalls(l.ago(startedAgo).Add(-l.Skew)))
		}
		if got := stalls(c.minutes, 900); got != c.want {
			t.Errorf("%s: got %q at the limit", name, got)
		}
		if got := stalls(c.minutes-1, 900) + stalls(100, 1); got != "" {
			t.Errorf("%s: got %q before the limit, or just after a start", name, got)
		}
	}
}

func TestStallsThatNeedNoTime(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*lab)
		want   string
	}{
		"a budget that needs all pods": {func(l *lab) {
			l.drain(0)
			l.protect("shop", "db", 1, 1)
		}, "drain-blocked worker0 shop/db"},
		"such a budget before the drain": {func(l *lab) { l.protect("shop", "db", 1, 1) }, ""},
		"a budget explains a degraded node and pool": {func(l *lab) {
			l.drain(0)
			l.protect("shop", "db", 1, 2)
			l.node("worker0").Annotations[stateKey] = "Degraded"
			l.node("worker0").Annotations[reasonKey] = "failed to drain node"
			l.degradePool(30)
		}, "drain-blocked worker0 shop/db"},
		"a degraded node":      {func(l *lab) { l.node("master1").Annotations[stateKey] = "Unreconcilable" }, "node-degraded master1"},
		"a paused master pool": {func(l *lab) { l.pool(masterPool).Spec.Paused = true }, "pool-paused master"},
		"a paused worker pool": {func(l *lab) { l.pool(workerPool).Spec.Paused = true }, ""},
		"an operator after the history has completed": {func(l *lab) {
			l.complete()
			l.set(&l.Operators[0].Status.Conditions, configv1.OperatorDegraded, "True", "", "", 100)
		}, ""},
	} {
		l := newLab()
		l.accept()
		c.change(l)
		if got := keysOf(l.Stalls(time.Time{})); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
