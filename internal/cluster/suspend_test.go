package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/nodeclock"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// suspendLab is an installed cluster that records which steps do work, and whose clocks are set.
type suspendLab struct {
	*memoryLab
	applied, clocks []string
	// beforeClock, if set, is called before a clock is set, and may make that fail.
	beforeClock func() error
}

type recordingGuest struct {
	lab  *suspendLab
	node string
}

func (g recordingGuest) SetClock(context.Context) ([]*x509.Certificate, error) {
	g.lab.mu.Lock()
	defer g.lab.mu.Unlock()
	if g.lab.beforeClock != nil {
		return nil, g.lab.beforeClock()
	}
	g.lab.clocks = append(g.lab.clocks, g.node)
	return nil, nil
}

func (recordingGuest) RestartKubelet(context.Context) error { return nil }

func newSuspendLab(t *testing.T) *suspendLab {
	l := &suspendLab{memoryLab: newMemoryLab(t, "workers: {count: 1}")}
	l.must("up")
	l.platform.Guest = func(_ *state.Cluster, node report.Node) nodeclock.Guest { return recordingGuest{l, node.Name} }
	var mu sync.Mutex
	next := l.Events
	l.Events = func(event report.Event) {
		mu.Lock()
		defer mu.Unlock()
		if event.Step != nil && event.Step.State == report.StepApplied {
			l.applied = append(l.applied, event.StepID)
		}
		next(event)
	}
	return l
}

func (l *suspendLab) suspend() {
	l.Helper()
	summary, err := Suspend(l.Context(), l.Options)
	if err != nil || !summary.Suspended || summary.StartBy.IsZero() {
		l.Fatalf("suspend gave %+v, %v", summary, err)
	}
}

// wantApplied checks the steps that have done work since the last call. Those that boot nodes count as "boot".
func (l *suspendLab) wantApplied(want string) {
	l.Helper()
	names := strings.NewReplacer("control-plane", "boot", "workers", "boot").Replace(strings.Join(l.applied, " "))
	if got := strings.Join(slices.Compact(strings.Fields(names)), " "); got != want {
		l.Errorf("the steps %q did work, want %q", got, want)
	}
	l.applied = nil
}

func (l *suspendLab) wantClocksSet(want ...string) {
	l.Helper()
	if slices.Sort(l.clocks); !slices.Equal(l.clocks, want) || l.record().ClocksBehind {
		l.Errorf("set the clocks of %q, want %q; still behind: %t", l.clocks, want, l.record().ClocksBehind)
	}
	l.clocks = nil
}

func TestEveryStartResumesASuspendedCluster(t *testing.T) {
	l := newSuspendLab(t)
	for _, command := range []string{"start", "up"} {
		l.suspend()
		l.suspend()
		l.must("stop")
		l.wantApplied("save-memory stop-services")
		if summary := l.record().Summary(); !summary.Suspended || summary.Phase != report.PhaseStopped {
			t.Errorf("the cluster is %+v", summary)
		}
		l.wantPlan("resume the nodes from their saved memory", "set the nodes' clocks")
		l.mustFail("node restart control0", "is suspended", "`upikit start`")
		l.must(command)
		l.wantApplied("services resume set-clocks wait-install")
		l.wantClocksSet("compute0", "control0")
		if record := l.record(); !record.Generation.Boots["compute0"].At.After(record.Generation.Paused) || record.Generation.Paused.IsZero() {
			t.Errorf("a heartbeat from before the pause would count: %+v", record.Generation)
		}
	}
}

func TestColdAndForceDiscardTheMemory(t *testing.T) {
	l := newSuspendLab(t)
	l.suspend()
	summary, err := Stop(t.Context(), l.Options, true)
	if err != nil || summary.Suspended {
		t.Fatalf("stop --force gave %+v, %v", summary, err)
	}
	l.must("start")
	l.wantApplied("save-memory stop-services discard-memory services boot wait-install")

	l.suspend()
	l.Cold = true
	l.must("start")
	l.wantApplied("save-memory stop-services services discard-memory boot wait-install")
	l.wantClocksSet()
}

func TestASnapshotKeepsItsMemoryAfterAColdRestore(t *testing.T) {
	l := newSuspendLab(t)
	_, err := CreateMemorySnapshot(t.Context(), l.Options, "warm")
	must(t, err)
	l.wantApplied("save-memory snapshot resume set-clocks wait-install")
	l.Cold = true
	l.must("snapshot restore warm")
	l.wantApplied("restore services discard-memory boot wait-install")
	l.Cold = false
	l.must("snapshot restore warm")
	// The services start again, so that they have none of the nodes' old connections.
	l.wantApplied("restore services resume set-clocks wait-install")
}

func TestAChangedDiskIsExplainedAndBoots(t *testing.T) {
	l := newSuspendLab(t)
	l.suspend()
	owner := l.domain("okd-compute0").Owner
	must(t, l.hypervisor.StartDomain(t.Context(), "okd-compute0", owner))
	must(t, l.manual.Write("okd-compute0", "vda", 1, 7))
	must(t, l.hypervisor.PowerOff(t.Context(), "okd-compute0", owner))
	const reason = "disk vda of compute0 has changed"
	l.wantPlan(reason)
	if _, err := Suspend(t.Context(), l.Options); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("suspending again gave %v", err)
	}
	l.must("start")
	l.wantOutput("cold-start", reason)
	l.wantApplied("save-memory stop-services services resume boot wait-install")
	l.wantClocksSet()
}

func TestClocksAreSetAfterAnInterruptedResume(t *testing.T) {
	l := newSuspendLab(t)
	l.suspend()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	l.beforeClock = func() error {
		interrupt()
		return ctx.Err()
	}
	if _, err := Start(ctx, l.Options); err == nil {
		t.Fatal("the interrupted start succeeded")
	}
	l.beforeClock = nil
	l.must("start")
	l.wantClocksSet("compute0", "control0")
}

func TestAColdStartSetsTheClocksOfNodesThatWereLeftPaused(t *testing.T) {
	l := newSuspendLab(t)
	l.suspend()
	l.hypervisor.Intercept(func(name string, call func() error) error {
		if name == "StartDomain" {
			return errors.New("the connection was lost")
		}
		return call()
	})
	l.mustFail("start", "the connection was lost")
	l.hypervisor.Intercept(nil)
	l.Cold = true
	l.must("start")
	l.wantClocksSet("compute0", "control0")
}

func TestALeavingNodeHasItsClockSetBeforeItIsDrained(t *testing.T) {
	l := newSuspendLab(t)
	l.must("node add")
	l.suspend()
	l.must("node remove compute1")
	l.wantClocksSet("compute0", "compute1", "control0")
}

func TestAClockThatCannotBeSetOnlyWarns(t *testing.T) {
	l := newSuspendLab(t)
	l.suspend()
	l.beforeClock = func() error { return remote.ErrRefused }
	l.must("start")
	l.wantOutput("clock-not-set", "could not set the clock of control0", "`upikit node restart compute0`")
}
