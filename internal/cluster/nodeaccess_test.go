package cluster

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestAnUnknownNodeGetsASuggestionWithTheSameRole(t *testing.T) {
	_, record := recordedLab(t)
	const nodes = "The cluster's nodes are bootstrap, control0, control1, control2, compute0."
	for name, want := range map[string]string{
		"worker0":  "Did you mean compute0? " + nodes,
		"master0":  "Did you mean control0? " + nodes,
		"master-2": "Did you mean control2? " + nodes,
		"contrl1":  "Did you mean control1? " + nodes,
		"master7":  nodes,
		"database": nodes,
	} {
		_, err := findNode(record, name)
		wantError(t, err, "has no node")
		if got := report.Classify(err, report.KindOther).Remedy; got != want {
			t.Errorf("the remedy for %s is %q, want %q", name, got, want)
		}
	}
}

func TestAStoppedClusterIsStartedWithStart(t *testing.T) {
	l := newMemoryLab(t, "workers: {count: 0}")
	l.must("up", "stop")
	node, err := findNode(l.record(), "control0")
	must(t, err)
	consoleErr := Console(t.Context(), l.Options, "control0", false, strings.NewReader(""), io.Discard)
	if consoleErr == nil {
		t.Fatal("the console of a stopped node was opened")
	}
	for command, remedy := range map[string]string{
		"console":      report.Classify(consoleErr, report.KindOther).Remedy,
		"node restart": report.Classify(l.run("node restart control0"), report.KindOther).Remedy,
		"ssh":          unreachableRemedy(l.record(), node),
	} {
		if !strings.Contains(remedy, "`upikit start`") || strings.Contains(remedy, "`upikit up`") {
			t.Errorf("the remedy of %s is %q, want `upikit start` and not `upikit up`", command, remedy)
		}
	}
}

func TestSSHToAnInstalledNodeDoesNotBlameIgnition(t *testing.T) {
	l := newMemoryLab(t, "workers: {count: 0}")
	l.must("up")
	node, err := findNode(l.record(), "control0")
	must(t, err)
	if got := unreachableRemedy(l.record(), node); strings.Contains(got, "Ignition") || !strings.Contains(got, "`upikit why`") {
		t.Errorf("the remedy is %q, want `upikit why` and no mention of Ignition", got)
	}
}

func TestTheBootstrapNodeIsNotListedAfterItWasDeleted(t *testing.T) {
	l := newMemoryLab(t, "workers: {count: 0}")
	l.must("up")
	_, err := findNode(l.record(), "database")
	const want = "The cluster's nodes are control0."
	if got := report.Classify(err, report.KindOther).Remedy; got != want {
		t.Errorf("the remedy is %q, want %q", got, want)
	}
	// Its log can still be read.
	_, err = findNode(l.record(), "bootstrap")
	must(t, err)
}

func TestAnUnknownClusterGetsASuggestion(t *testing.T) {
	l := newMemoryLab(t, "workers: {count: 0}")
	starter, err := os.ReadFile(l.File)
	must(t, err)
	must(t, os.WriteFile(l.File, bytes.Replace(starter, []byte("name: okd"), []byte("name: openshift"), 1), 0o600))
	l.must("up")
	summary, err := Status(t.Context(), l.Options)
	must(t, err)
	const meant = "Did you mean --cluster openshift?"
	for typed, want := range map[string]string{summary.Domain: meant, "openshiftx": meant, "openshfit": meant, "unrelated": "Run `upikit list`"} {
		options := l.Options
		options.Cluster = typed
		_, statusErr := Status(t.Context(), options)
		_, startErr := Start(t.Context(), options)
		for _, err := range []error{statusErr, startErr} {
			wantError(t, err, "there is no cluster named "+typed)
			if got := report.Classify(err, report.KindOther).Remedy; !strings.HasPrefix(got, want) {
				t.Errorf("the remedy for %s is %q, want %q", typed, got, want)
			}
		}
	}
}
