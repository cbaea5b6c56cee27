package doctor

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/host"
)

// lanFacts serve the subnet check where the nodes join a network that exists.
type lanFacts struct {
	claimFacts
	// own has the host's addresses in the subnet, and bridge is one that leads there.
	own    []netip.Addr
	bridge string
}

func gatherLAN(ctx context.Context, s Subject) (facts lanFacts, err error) {
	if facts.claimFacts, err = gatherClaims(ctx, s); err != nil {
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
			return failed("%s, the address of %s, is this host's own", node.Address, node.Name).withRemedy("Set nodes.%s.address in lab.yaml to a free one.", node.Name)
		}
	}
	switch {
	case plan.ExternalServices:
		return passed("no node has an address of this host's")
	case slices.Contains(f.own, plan.Services):
		return passed("the services' address %s is this host's", plan.Services)
	case f.bridge != "":
		return passed("the services join %s through the bridge %s", plan.Subnet, f.bridge)
	case len(f.own) == 0:
		return failed("this host has no address in %s, where the nodes must reach the services", plan.Subnet).
			withRemedy("Connect it to that network, or correct network.subnet in lab.yaml.")
	}
	return failed("the services' address %s is not this host's, and no bridge leads to %s", plan.Services, plan.Subnet).
		withRemedy("Set `network: {services: %s}` in lab.yaml, or add the address with `sudo ip address add %s/%d dev INTERFACE`.", f.own[0], plan.Services, plan.Subnet.Bits())
}
