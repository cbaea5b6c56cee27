package cluster

import (
	"net/netip"
	"testing"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/plan"
)

func TestHostMayUseTheClustersDNSServer(t *testing.T) {
	o, record := recordedLab(t)
	in, err := newCommand(t.Context(), o).loader.Load(t.Context(), record)
	must(t, err)
	resolver := func(addr netip.Addr) []plan.Claim {
		return withoutOwnServices([]plan.Claim{{Prefix: netip.PrefixFrom(addr, 32), Owner: "the host's DNS server"}}, record)
	}
	_, _, err = in.Plan(record, config.Host{Taken: resolver(record.Plan.Services)})
	must(t, err)
	_, _, err = in.Plan(record, config.Host{Taken: resolver(record.Plan.Gateway)})
	wantError(t, err, "the host's DNS server")
}
