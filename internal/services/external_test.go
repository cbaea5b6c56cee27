package services

import (
	"net/netip"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestExternalDNSNeedsNoRecordForARemovedBootstrapNode(t *testing.T) {
	record := state.Record{Plan: report.Plan{Nodes: []report.Node{{Name: "bootstrap", Role: report.RoleBootstrap}, {Name: "control0", Role: report.RoleMaster}}}}
	for complete, first := range map[time.Time]string{{}: "bootstrap", time.Now(): "control0"} {
		record.Generation.BootstrapComplete = complete
		if nodes := Expected(state.View("", record)).Plan.Nodes; nodes[0].Name != first {
			t.Errorf("bootstrap complete at %s: DNS records are required for %+v", complete, nodes)
		}
	}
}

func TestAnExposureOfAnOlderRecordIsRecognised(t *testing.T) {
	expose := &report.Expose{Address: netip.MustParseAddr("192.0.2.1"), Ports: []int{80, 443}}
	record := state.Record{Ledger: []state.Object{{Kind: state.KindExposure, Phase: state.PhaseCreated, Name: "ports [80 443] of 192.0.2.1"}}}
	if !isExposed(record, expose) || isExposed(record, &report.Expose{Address: expose.Address, Ports: []int{80}}) {
		t.Error("the ledger entry must match its own ports and no other list of ports")
	}
}
