package installconfig

import (
	"net/netip"

	"github.com/upikit/upikit/internal/config/yamldoc"
)

const (
	defaultJoinSubnet = "100.64.0.0/16"
	transitSubnet     = "100.88.0.0/16"
)

// readOVN returns the networks that OVN-Kubernetes uses internally, and ovnKubernetesConfig
// for the installer's copy. The config is nil if the file has none.
func readOVN(v yamldoc.Value, plugin string, pods []networkEntry) ([]network, map[string]any) {
	if plugin != ovn {
		if v.Present() {
			v.Errorf("Remove it, or set networkType to "+ovn+".", "ovnKubernetesConfig can only be used with networkType %s", ovn)
		}
		return nil, nil
	}
	transit := network{prefix: netip.MustParsePrefix(transitSubnet), name: "OVN's transit switch subnet"}
	join := network{prefix: netip.MustParsePrefix(defaultJoinSubnet), name: "OVN's join switch subnet"}
	if !v.Present() {
		return []network{transit, join}, nil
	}

	fields := fieldsOf(v, "ipv4")
	ipv4 := fieldsOf(fields.Get("ipv4"), "internalJoinSubnet")
	repaired := fields.Data()
	repairedIPv4 := ipv4.Data()
	if fields.Get("ipv4").Present() {
		repaired["ipv4"] = repairedIPv4
	}
	join.value = ipv4.Get("internalJoinSubnet")
	if !join.value.Present() {
		return []network{transit, join}, repaired
	}
	prefix, ok := join.value.ClusterNetwork()
	if !ok {
		return []network{transit}, repaired
	}
	join.prefix = prefix
	checkJoinSize(join, pods)
	repairedIPv4["internalJoinSubnet"] = prefix
	return []network{transit, join}, repaired
}

// checkJoinSize applies the installer's rule that the join subnet has an address
// for every node that the pod networks have room for.
func checkJoinSize(join network, pods []networkEntry) {
	var nodes int64
	for _, entry := range pods {
		if spare := entry.HostPrefix - entry.CIDR.Bits(); spare >= 0 {
			nodes += 1 << spare
		}
	}
	// The network, gateway and broadcast addresses are not for nodes.
	usable := int64(1)<<(32-join.prefix.Bits()) - 3
	if nodes >= usable {
		join.value.Errorf("Use a larger join subnet, such as a /16, or a smaller pod network.",
			"%s is too small for the %d nodes that the pod network has room for", join.prefix, nodes)
	}
}
