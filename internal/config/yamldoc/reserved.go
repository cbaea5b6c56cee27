package yamldoc

import (
	"net/netip"

	"github.com/upikit/upikit/internal/warning"
)

// ClusterNetwork gives any of a cluster's networks, whichever file names it: it must keep clear of the reserved ranges.
func (v Value) ClusterNetwork() (netip.Prefix, bool) {
	network, ok := v.network()
	if !ok {
		return network, false
	}
	for _, reserved := range []struct{ network, use string }{
		{"169.254.0.0/16", "is link-local and holds OVN's masquerade range"},
		{"0.0.0.0/8", "holds no host's address"},
		{"224.0.0.0/3", "is multicast or reserved"},
	} {
		if network.Overlaps(netip.MustParsePrefix(reserved.network)) {
			v.Errorf(choosePrivate, "%s overlaps %s, which %s", network, reserved.network, reserved.use)
			return netip.Prefix{}, false
		}
	}
	if docker := netip.MustParsePrefix("172.17.0.0/16"); network.Overlaps(docker) {
		v.Warnf(warning.NetworkOverlap, choosePrivate, "%s overlaps %s, Docker's default bridge", network, docker)
	}
	return network, true
}

// MachineNetwork is ClusterNetwork for the network that the nodes are on.
func (v Value) MachineNetwork() (netip.Prefix, bool) {
	network, ok := v.ClusterNetwork()
	if examples := netip.MustParsePrefix("192.0.2.0/24"); ok && network.Overlaps(examples) {
		v.Errorf(choosePrivate, "%s overlaps %s, which is kept for examples; etcd on the bootstrap node refuses it", network, examples)
		return netip.Prefix{}, false
	}
	return network, ok
}

const choosePrivate = "Choose another network within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16."
