package upgrade

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/report"
)

func TestOnlyALastingRefusalOfThisRequestEndsTheWait(t *testing.T) {
	const (
		never      = -1
		unverified = "the image cannot be verified"
		gate       = `"ClusterVersionUpgradeable" failed`
	)
	for name, c := range map[string]struct {
		about           Release
		force           bool
		reason, failure string
		minutes         int
		stalls          string
	}{
		"a wrong version":          {newRelease, false, "VerifyPayloadVersion", "", 0, ""},
		"too big a step":           {newRelease, false, "PreconditionChecks", `"ClusterVersionGiantHop" failed`, 0, ""},
		"a gate":                   {newRelease, false, "PreconditionChecks", gate, 6, "refused"},
		"a backup of etcd":         {newRelease, false, "PreconditionChecks", `"EtcdRecentBackup" failed`, 16, "refused"},
		"a signature":              {newRelease, false, "RetrievePayload", unverified, 6, "refused"},
		"a failed pull":            {newRelease, false, "RetrievePayload", "timeout", never, "download"},
		"an earlier request":       {Release{"4.21.0", "registry.test/okd@sha256:c"}, false, "VerifyPayloadVersion", "", never, ""},
		"the request before force": {newRelease, true, "RetrievePayload", unverified, never, ""},
	} {
		l := newLab()
		l.request()
		l.Version.Spec.DesiredUpdate.Force = c.force
		var stalls []Problem
		f := newFollower(Watcher{Target: newRelease})
		ended := never
		for minute := 0; minute < 60 && ended == never; minute++ {
			// The condition is unknown during each new attempt.
			l.answer(c.about, []configv1.ConditionStatus{"False", "Unknown"}[minute%2], c.reason, c.failure)
			if err := f.observe(l.Cluster); errors.Is(err, ErrRefused) {
				ended = minute
			} else if err != nil {
				t.Fatal(name, err)
			}
			if len(f.stalls) > 0 {
				stalls = f.stalls
			}
			l.Now = l.Now.Add(time.Minute)
		}
		if ended != c.minutes || keysOf(stalls) != c.stalls {
			t.Errorf("%s: ended in minute %d, with the stalls %q", name, ended, keysOf(stalls))
		}
	}
}

func TestARefusalForANewReasonGetsItsOwnTime(t *testing.T) {
	l := newLab()
	l.request()
	f := newFollower(Watcher{Target: newRelease})
	l.answer(newRelease, "False", "RetrievePayload", "cannot be verified")
	must(t, f.observe(l.Cluster))
	l.Now = l.Now.Add(retryPeriod)
	l.answer(newRelease, "False", "PreconditionChecks", `"ClusterVersionUpgradeable" failed`)
	must(t, f.observe(l.Cluster))
	l.Now = l.Now.Add(retryPeriod)
	if err := f.observe(l.Cluster); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAnInvalidRequestIsARefusal(t *testing.T) {
	for field, want := range map[string]string{"spec.desiredUpdate.version": "refused", "spec.upstream": ""} {
		l := newLab()
		l.request()
		l.set(&l.Version.Status.Conditions, versionInvalid, "True", "", field+" is wrong", 0)
		if got := keysOf(l.Stalls(time.Time{})); got != want {
			t.Errorf("%s: got %q", field, got)
		}
	}
}

func TestAWithdrawnRequestEndsTheWait(t *testing.T) {
	l := newLab()
	if err := newFollower(Watcher{Target: newRelease}).observe(l.Cluster); !errors.Is(err, ErrReplaced) {
		t.Errorf("got %v", err)
	}
	// An accepted upgrade goes on without its request.
	l.accept()
	l.Version.Spec.DesiredUpdate = nil
	if err := newFollower(Watcher{Target: newRelease}).observe(l.Cluster); err != nil {
		t.Errorf("got %v", err)
	}
}

func TestEachChangeIsReportedOnce(t *testing.T) {
	l := newLab()
	var lines []string
	f := newFollower(Watcher{Target: newRelease, Note: func(line string) { lines = append(lines, line) }})
	const stall = "the disruption budget shop/db does not allow the eviction of the pod db-0, so the node worker0 cannot be drained"
	observe := func(changes ...func()) {
		for _, change := range changes {
			change()
			if err := errors.Join(f.observe(l.Cluster), f.observe(l.Cluster)); err != nil {
				t.Fatal(err)
			}
		}
	}
	observe(l.request, l.accept, l.complete, func() { l.drain(0) }, func() { l.protect("shop", "db", 1, 1) })
	err := report.Classify(f.abortError(context.DeadlineExceeded), report.KindOther)
	if !errors.Is(err, context.DeadlineExceeded) || !strings.HasSuffix(err.Message, stall) || !strings.Contains(err.Remedy, "poddisruptionbudget -n shop db") {
		t.Errorf("the timeout is %+v", *err)
	}
	observe(func() { l.reboot(0) }, func() { l.updatePool(workerPool) })
	want := []string{
		"operator etcd is updated", "operator machine-config is updated", "pool master is updated",
		"node master0 is updated", "node master1 is updated", "node master2 is updated",
		"pool worker is updating", "node worker0 is draining", "node worker0 is rebooting",
		"pool worker is updated", "node worker0 is updated",
	}
	if diff := cmp.Diff(want, lines); diff != "" || !f.progress.Done {
		t.Error(diff, f.progress)
	}
}
