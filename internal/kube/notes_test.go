package kube

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
)

func TestNodeNotesGroupShortNames(t *testing.T) {
	const want = "2 of 5 nodes are ready; waiting for compute0, compute1 to join; waiting for control0 to become Ready"
	if got := describeNodes(5, map[waitReason][]string{notReady: {"control0"}, notJoined: {"compute0", "compute1"}}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	hostnames := []string{"a.one.test", "a.two.test", "ab.one.test"}
	for i, want := range []string{"a.one.test", "a.two.test", "ab"} {
		if got := shortName(hostnames[i], hostnames); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVersionNotesDoNotRepeatProgress(t *testing.T) {
	const progress = "Working towards 4.20.0-okd-scos.0: 7 of 13 done (53% complete)"
	for message, inNote := range map[string]bool{progress: false, progress + ", waiting on etcd": true} {
		var version configv1.ClusterVersion
		version.Status.Conditions = conditions{{Type: "Progressing", Status: configv1.ConditionTrue, Message: message}}
		note, details := describeVersion([]configv1.ClusterVersion{version})
		if (note != "") != inNote || !strings.Contains(note+strings.Join(details, ""), message) {
			t.Errorf("%s: got %q and %q", message, note, details)
		}
	}
}

func TestNotesAboutAShrinkingListAreThrottled(t *testing.T) {
	var throttle noteThrottle
	for _, step := range []struct {
		second           int64
		summary, pending string
		want             bool
	}{
		{0, "all", "a b c", true},
		{1, "all", "a b", false},
		{15, "all", "a b", true},
		{16, "all", "a d", true},
		{17, "some", "a", true},
		{18, "some", "", true},
	} {
		if got := throttle.allow(step.summary, strings.Fields(step.pending), time.Unix(step.second, 0)); got != step.want {
			t.Errorf("%+v: got %t", step, got)
		}
	}
}
