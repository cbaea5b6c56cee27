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

// addressOwner is a planned user of an address (the services or a node), with its MAC address.
type addressOwner struct {
	name, key, mac string
	address        netip.Addr
}

func addressOwners(plan report.Plan) []addressOwner {
	var all []addressOwner
	if plan.Services.Is4() && !plan.ExternalServices {
		mac := net.HardwareAddr(append([]byte{0x02, 0x75}, plan.Services.AsSlice()...))
		all = append(all, addressOwner{"the services", "network.services", mac.String(), plan.Services})
	}
	for _, node := range plan.Nodes {
		// An external machine is allowed to be using its address already.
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

// gatherNeighbours makes the kernel send an ARP request for each planned address. A machine replies to ARP even if it has a firewall.
func gatherNeighbours(ctx context.Context, s Subject) (neighbourFacts, error) {
	bridge, err := netlink.LinkByName(s.Record.Plan.Bridge)
	if err != nil || bridge.Type() != "bridge" {
		return neighbourFacts{noBridge: true}, nil //nolint:nilerr // A missing bridge is reported as a finding.
	}
	for _, t := range addressOwners(s.Record.Plan) {
		// Delete any cached entry, because it would delay the ARP request. Only root can do this.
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
	case <-time.After(1200 * time.Millisecond): // Wait for the kernel's second attempt.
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
		return failed("this host has no bridge named %s", plan.Bridge).
			withRemedy("Create a bridge that has the host's LAN interface and IP address, or correct network.bridge in lab.yaml.")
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
			taken = append(taken, fmt.Sprintf("the address %s is planned for %s but is already in use by %s", t.address, t.name, holder))
			keys = append(keys, t.key)
		}
	}
	if len(taken) == 0 {
		return passed("no other machine on %s is using the cluster's addresses", plan.Bridge)
	}
	return failed("%s", taken[0]).withEvidence(taken[1:]...).
		withRemedy("Set %s in lab.yaml to unused addresses outside the LAN's DHCP range.", strings.Join(keys, ", "))
}
