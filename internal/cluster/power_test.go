package cluster

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestAShutdownWithNoLocalNodeStillReachesOtherHypervisors(t *testing.T) {
	const local = "qemu:///system"
	others := []string{"qemu+ssh://root@b/system", "qemu:///system?socket=/tmp/forwarded"}
	record := state.New()
	record.Libvirt.URI = local
	record.Plan.Nodes = []report.Node{{Host: local}, {Host: others[0]}, {Host: others[1]}}
	record.Leaving = []report.Node{{Host: "qemu:///system?socket=/var/run/libvirt/libvirt-sock"}}
	record.Ledger = []state.Object{{Kind: state.KindNetwork, Host: local}}
	if got := withoutLocalHypervisor(record).Hypervisors(); !slices.Equal(got, others) {
		t.Errorf("got %q, want %q", got, others)
	}
}

func TestANewClusterNotesWhenItsInitialCertificatesExpire(t *testing.T) {
	l := newMemoryLab(t, "workers: {count: 0}")
	l.must("up")
	var notes sync.Map
	l.Events = func(event report.Event) {
		if _, rest, found := strings.Cut(event.Message, "; after that time, "); found {
			action, _, _ := strings.Cut(rest, " is slower")
			notes.Store(action, true)
		}
	}
	for _, c := range []struct{ command, action string }{{"snapshot create clean", "restoring this snapshot"}, {"stop", "starting the cluster"}} {
		l.must(c.command)
		if _, noted := notes.Load(c.action); !noted {
			t.Errorf("%s printed no note about %s", c.command, c.action)
		}
	}
}
