package upgrade

import (
	"slices"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
)

func TestVersionsFollowAnUpgrade(t *testing.T) {
	l := newLab()
	want := func(running, applying, requested, target Release) {
		t.Helper()
		v := l.Versions()
		got, unfinished := l.Target()
		if v.Installed != oldRelease || v.Running != running || v.Applying != applying || v.Requested != requested {
			t.Errorf("got %#v", v)
		}
		if got != target || unfinished != (target != Release{}) {
			t.Errorf("the target is %v, %t", got, unfinished)
		}
	}
	var none Release
	l.Version.Status.History[0].State = configv1.PartialUpdate
	want(none, none, none, none)
	l.Version.Status.History[0].State = configv1.CompletedUpdate
	want(oldRelease, none, none, none)
	l.request()
	want(oldRelease, none, newRelease, newRelease)
	l.accept()
	want(oldRelease, newRelease, none, newRelease)
	l.complete()
	want(newRelease, none, none, newRelease)
	l.updatePool(workerPool)
	want(newRelease, none, none, none)

	// A MachineConfig that rolls out later is not an upgrade.
	l.node("worker0").Annotations[desiredConfigKey] = l.render("other", newRelease)
	want(newRelease, none, none, none)
}

func TestDoneWaitsForEveryPool(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*lab)
		done   bool
		paused []string
	}{
		"updated":                     {func(*lab) {}, true, nil},
		"the history is partial":      {func(l *lab) { l.Version.Status.History[0].State = configv1.PartialUpdate }, false, nil},
		"a pool has not seen its new": {func(l *lab) { l.addPool("infra", 1) }, false, nil},
		"a pool's status is old":      {func(l *lab) { l.pool(workerPool).Generation++ }, false, nil},
		"a node is not ready":         {func(l *lab) { l.pool(workerPool).Status.ReadyMachineCount = 0 }, false, nil},
		"a node is still working":     {func(l *lab) { l.node("worker0").Annotations[stateKey] = "Working" }, false, nil},
		"an empty pool":               {func(l *lab) { l.addPool("infra", 0) }, true, nil},
		"the pools are not served":    {func(l *lab) { l.Pools = nil }, false, nil},
		"an updated pool is paused":   {func(l *lab) { l.pool(workerPool).Spec.Paused = true }, true, nil},
		"a custom pool is updated": {func(l *lab) {
			l.addPool("infra", 2)
			l.updatePool("infra")
		}, true, nil},
		"a paused pool": {func(l *lab) {
			l.addPool("infra", 1)
			l.pool("infra").Spec.Paused = true
		}, true, []string{"infra"}},
	} {
		l := newLab()
		l.accept()
		l.complete()
		l.updatePool(workerPool)
		c.change(l)
		if got := l.Progress(newRelease); got.Done != c.done || !slices.Equal(got.Paused, c.paused) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestACompletedHistoryOfAnotherReleaseIsNotDone(t *testing.T) {
	l := newLab()
	l.request()
	if got := l.Progress(newRelease); got.Done || got.Accepted {
		t.Errorf("got %+v", got)
	}
}

func TestANodeGoesThroughItsPhases(t *testing.T) {
	l := newLab()
	l.accept()
	notes := l.node("worker0").Annotations
	for _, step := range []struct {
		change func()
		want   Phase
	}{
		{func() {}, Pending},
		{func() { delete(notes, currentConfigKey) }, Pending},
		{func() { l.pool(workerPool).Spec.Paused = true }, Paused},
		{func() { l.pool(workerPool).Spec.Paused = false }, Pending},
		{func() { l.drain(1) }, Draining},
		{func() { notes[appliedDrainKey] = notes[desiredDrainKey] }, Updating},
		{func() { notes[actionKey] = "Rebooting" }, Rebooting},
		{func() { notes[actionKey] = "" }, Updating},
		{func() { l.reboot(1) }, Rebooting},
		{func() { notes[stateKey] = "Degraded" }, Degraded},
		{func() { l.updatePool(workerPool) }, Done},
	} {
		step.change()
		if got := phaseOf(l.Progress(newRelease).Nodes, "worker0"); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
}
