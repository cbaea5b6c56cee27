package doctor

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/host"
)

// lanFacts are the facts for the subnet check when the nodes join an existing network.
type lanFacts struct {
	claimFacts
	// own contains the host's addresses in the subnet. bridge is a bridge that is connected to the subnet, if there is one.
	own    []netip.Addr
	bridge string
}

func gatherLAN(ctx context.Context, s Subject) (facts lanFacts, err error) {
	facts.claimFacts, err = gatherClaims(ctx, s)
	if err != nil {
		return facts, err
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return facts, err
	}
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && s.Record.Plan.Subnet.Contains(prefix.Addr()) {
			facts.own = append(facts.own, prefix.Addr())
		}
	}
	facts.bridge, err = host.BridgeTo(s.Record.Plan.Services)
	return facts, err
}

func judgeLAN(s Subject, f lanFacts) verdict {
	plan := s.Record.Plan
	if len(f.overlapping(plan.Subnet)) > 0 {
		return judgeSubnet(s, f.claimFacts)
	}
	for _, node := range plan.Nodes {
		if slices.Contains(f.own, node.Address) {
			return failed("the address %s is planned for %s but is already in use by this host", node.Address, node.Name).
				withRemedy("Set nodes.%s.address in lab.yaml to an unused address.", node.Name)
		}
	}
	switch {
	case plan.ExternalServices:
		return passed("no node uses one of this host's addresses")
	case slices.Contains(f.own, plan.Services):
		return passed("the services' address %s belongs to this host", plan.Services)
	case f.bridge != "":
		return passed("the services connect to %s through the bridge %s", plan.Subnet, f.bridge)
	case len(f.own) == 0:
		return failed("this host has no address in %s, so the nodes cannot reach the services", plan.Subnet).
			withRemedy("Connect this host to that network, or correct network.subnet in lab.yaml.")
	}
	return failed("the services' address %s does not belong to this host, and no bridge is connected to %s", plan.Services, plan.Subnet).
		withRemedy("Set `network: {services: %s}` in lab.yaml, or add the address with `sudo ip address add %s/%d dev INTERFACE`.",
			f.own[0], plan.Services, plan.Subnet.Bits())
}
