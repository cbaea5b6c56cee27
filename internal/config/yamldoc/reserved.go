package yamldoc

import (
	"net/netip"

	"github.com/upikit/upikit/internal/warning"
)

// ClusterNetwork returns any of a cluster's networks, from either input file. It rejects a network that overlaps a
// reserved range.
func (v Value) ClusterNetwork() (netip.Prefix, bool) {
	network, ok := v.network()
	if !ok {
		return network, false
	}
	for _, reserved := range []struct{ network, use string }{
		{"169.254.0.0/16", "is link-local and contains OVN's masquerade range"},
		{"0.0.0.0/8", "cannot be used for host addresses"},
		{"224.0.0.0/3", "is multicast or reserved"},
	} {
		if network.Overlaps(netip.MustParsePrefix(reserved.network)) {
			v.Errorf(privateNetworkRemedy, "%s overlaps %s, which %s", network, reserved.network, reserved.use)
			return netip.Prefix{}, false
		}
	}
	if docker := netip.MustParsePrefix("172.17.0.0/16"); network.Overlaps(docker) {
		v.Warnf(warning.NetworkOverlap, privateNetworkRemedy, "%s overlaps %s, which is Docker's default bridge network", network, docker)
	}
	return network, true
}

// MachineNetwork is ClusterNetwork for the network that the nodes are on.
func (v Value) MachineNetwork() (netip.Prefix, bool) {
	network, ok := v.ClusterNetwork()
	if examples := netip.MustParsePrefix("192.0.2.0/24"); ok && network.Overlaps(examples) {
		v.Errorf(privateNetworkRemedy, "%s overlaps %s, which is reserved for documentation; etcd on the bootstrap node rejects it", network, examples)
		return netip.Prefix{}, false
	}
	return network, ok
}

const privateNetworkRemedy = "Choose another network within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16."
