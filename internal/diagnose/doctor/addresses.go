package doctor

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/upikit/upikit/report"
)

// addressOwner is the services or a node, with the MAC from which it answers.
type addressOwner struct {
	name, key, mac string
	address        netip.Addr
}

func addressOwners(plan report.Plan) []addressOwner {
	var all []addressOwner
	if plan.Services.Is4() && !plan.ExternalServices {
		all = append(all, addressOwner{"the services", "network.services", net.HardwareAddr(append([]byte{0x02, 0x75}, plan.Services.AsSlice()...)).String(), plan.Services})
	}
	for _, node := range plan.Nodes {
		// An external machine may rightly be there already.
		if !node.External {
			all = append(all, addressOwner{node.Name, "nodes." + node.Name + ".address", node.MAC, node.Address})
		}
	}
	return all
}

type neighbourFacts struct {
	noBridge bool
	macs     map[netip.Addr]string
}

// gatherNeighbours has the kernel ask by ARP, which a machine answers whatever its firewall.
func gatherNeighbours(ctx context.Context, s Subject) (neighbourFacts, error) {
	bridge, err := netlink.LinkByName(s.Record.Plan.Bridge)
	if err != nil || bridge.Type() != "bridge" {
		return neighbourFacts{noBridge: true}, nil //nolint:nilerr // That is the finding.
	}
	for _, t := range addressOwners(s.Record.Plan) {
		// An old entry would put the question off. Only root can delete one.
		_ = netlink.NeighDel(&netlink.Neigh{LinkIndex: bridge.Attrs().Index, IP: t.address.AsSlice()})
		const discard = 9
		if conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(t.address, discard))); err == nil {
			_, _ = conn.Write([]byte{0})
			conn.Close()
		}
	}
	select {
	case <-ctx.Done():
		return neighbourFacts{}, ctx.Err()
	case <-time.After(1200 * time.Millisecond): // for the kernel's second try
	}
	neighbours, err := netlink.NeighList(bridge.Attrs().Index, netlink.FAMILY_V4)
	facts := neighbourFacts{macs: map[netip.Addr]string{}}
	for _, neighbour := range neighbours {
		if address, ok := netip.AddrFromSlice(neighbour.IP); ok && neighbour.State&netlink.NUD_REACHABLE != 0 {
			facts.macs[address.Unmap()] = neighbour.HardwareAddr.String()
		}
	}
	return facts, err
}

func judgeNeighbours(s Subject, f neighbourFacts) verdict {
	plan := s.Record.Plan
	if f.noBridge {
		return failed("this host has no bridge named %s", plan.Bridge).withRemedy("Make one that holds its LAN interface and its address, or correct network.bridge in lab.yaml.")
	}
	var taken, keys []string
	for _, t := range addressOwners(plan) {
		holder := f.macs[t.address]
		if holder == t.mac {
			holder = ""
		}
		for _, other := range s.Others {
			if slices.ContainsFunc(addressOwners(other.Plan), func(o addressOwner) bool { return o.address == t.address }) {
				holder = "cluster " + other.Plan.Cluster
			}
		}
		if holder != "" {
			taken, keys = append(taken, fmt.Sprintf("%s, meant for %s, is in use by %s", t.address, t.name, holder)), append(keys, t.key)
		}
	}
	if len(taken) == 0 {
		return passed("nothing else on %s answers at the cluster's addresses", plan.Bridge)
	}
	return failed("%s", taken[0]).withEvidence(taken[1:]...).withRemedy("Set %s in lab.yaml to free addresses, outside the range of the LAN's DHCP.", strings.Join(keys, ", "))
}
