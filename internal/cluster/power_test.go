package cluster

import (
	"slices"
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
