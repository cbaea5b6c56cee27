package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

const otherSubnet = "Set network.subnet in lab.yaml to a free private network."

// chooseSubnet gives the place to blame for the subnet, and false if there is none to take addresses from.
func (b *builder) chooseSubnet() (yamldoc.Place, bool) {
	taken := slices.DeleteFunc(slices.Clone(b.Taken), func(c Claim) bool {
		// A default route, whole or in a VPN's two halves, claims nothing.
		return c.Prefix.Bits() <= 1
	})
	var inner []Claim
	for i, network := range b.Install.ClusterNetworks {
		inner = append(inner, Claim{network, "the cluster's pod network"})
		b.warnShadowed(network, fmt.Sprintf("networking.clusterNetwork[%d].cidr", i), taken)
	}
	for i, network := range b.Install.ServiceNetworks {
		inner = append(inner, Claim{network, "the cluster's service network"})
		b.warnShadowed(network, fmt.Sprintf("networking.serviceNetwork[%d]", i), taken)
	}
	for _, network := range b.Install.OVNNetworks {
		inner = append(inner, Claim{network, "OVN-Kubernetes, as an internal network"})
	}

	subnet, source, at := b.statedSubnet()
	// installconfig has checked the file's own machine network against its other networks.
	checked := subnet.IsValid() && !b.Lab.Network.Subnet.IsValid()
	if !checked && !b.Installed {
		taken = append(taken, inner...)
	}
	remedy := otherSubnet
	switch {
	case b.Pinned != nil:
		if subnet.IsValid() && subnet != b.Pinned.Subnet {
			b.changed(at, "the subnet", b.Pinned.Subnet, subnet)
			return at, false
		}
		subnet, source = b.Pinned.Subnet, b.Pinned.SubnetSource
		remedy = "Move the other network, or run `upikit destroy` and then `upikit up` with another subnet."
	case !subnet.IsValid():
		if subnet, source = FreeSubnet(taken); !subnet.IsValid() {
			b.add(at.Errorf(otherSubnet, "every subnet that upikit would choose is in use"))
			return at, false
		}
	}
	if claim, ok := overlapping(subnet, taken); ok {
		b.add(at.Errorf(remedy, "the subnet %s overlaps %s, in use by %s", subnet, claim.Prefix, claim.Owner))
	}
	b.plan.Subnet, b.plan.SubnetSource, b.plan.Gateway = subnet, source, subnet.Addr().Next()
	return at, true
}

func (b *builder) statedSubnet() (netip.Prefix, string, yamldoc.Place) {
	machines, machinesAt := b.Install.MachineNetworks, b.inInstall("networking.machineNetwork[0].cidr")
	if subnet := b.Lab.Network.Subnet; subnet.IsValid() {
		if len(machines) > 0 && machines[0] != subnet {
			b.add(machinesAt.Warnf(warning.SubnetOverridden, "Make the two agree, or remove one.", "%s gives way to network.subnet in lab.yaml, %s", machines[0], subnet))
		}
		return subnet, "network.subnet in lab.yaml", b.Lab.Locate("network.subnet")
	}
	if len(machines) > 0 && b.Installed && b.Pinned != nil && machines[0] != b.Pinned.Subnet {
		b.add(machinesAt.Warnf(warning.SubnetOverridden, "To move the nodes to it, run `upikit destroy` and then `upikit up`.",
			"%s is not used, because the cluster was installed on %s", machines[0], b.Pinned.Subnet))
		return netip.Prefix{}, "", machinesAt
	}
	if len(machines) > 0 {
		return machines[0], "machineNetwork in install-config.yaml", machinesAt
	}
	return netip.Prefix{}, "", b.inInstall("networking.machineNetwork")
}

func (b *builder) warnShadowed(network netip.Prefix, field string, taken []Claim) {
	if claim, ok := overlapping(network, taken); ok {
		b.add(b.inInstall(field).Warnf(warning.NetworkOverlap, "Choose another network if pods must reach that one.",
			"%s overlaps %s, in use by %s", network, claim.Prefix, claim.Owner))
	}
}

// FreeSubnet goes up from 192.168.100.0/24, then tries the other private ranges, since a VPN may route all of one.
func FreeSubnet(taken []Claim) (netip.Prefix, string) {
	source := sourceDefault
	for _, first := range [][3]byte{{192, 168, 100}, {10, 100, 0}, {172, 24, 0}} {
		for third := int(first[2]); third < 256; third++ {
			subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{first[0], first[1], byte(third)}), 24)
			if _, ok := overlapping(subnet, taken); !ok {
				return subnet, source
			}
			source = "the next free /24"
		}
	}
	return netip.Prefix{}, ""
}

func overlapping(network netip.Prefix, claims []Claim) (Claim, bool) {
	for _, claim := range claims {
		if claim.Prefix.Overlaps(network) {
			return claim, true
		}
	}
	return Claim{}, false
}
