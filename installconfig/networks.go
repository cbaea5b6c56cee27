package installconfig

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/upikit/upikit/internal/yamldoc"
)

const (
	defaultPods       = "10.128.0.0/14"
	defaultServices   = "172.30.0.0/16"
	defaultHostPrefix = 23
	maxNetworks       = 32
)

// network is one of the three kinds, with the value that names it. That is absent for a default.
type network struct {
	prefix netip.Prefix
	kind   string
	value  yamldoc.Value
}

func (r reader) readNetworking(v yamldoc.Value) {
	fields := fieldsOf(v, "networkType", "machineNetwork", "clusterNetwork", "serviceNetwork", "ovnKubernetesConfig", "clusterNetworkMTU")
	repaired := fields.Data()
	repaired["networkType"] = networkType(fields.Get("networkType"))
	if mtu := fields.Get("clusterNetworkMTU"); mtu.Present() {
		mtu.Errorf("Remove it, and set network.mtu in lab.yaml.", "the installer refuses clusterNetworkMTU on platform none")
	}
	pods, entries := podNetworks(fields.Get("clusterNetwork"))
	services := serviceNetworks(fields.Get("serviceNetwork"))
	var machines []network
	for _, item := range networkItems(fields.Get("machineNetwork")) {
		cidr := cidrOf(item)
		if prefix, ok := cidr.MachineNetwork(); ok {
			machines = append(machines, network{prefix, "machine", cidr})
		}
	}
	checkOverlaps(append(append(pods, services...), machines...))
	c := r.config
	c.ClusterNetworks, c.ServiceNetworks, c.MachineNetworks = prefixes(pods), prefixes(services), prefixes(machines)
	repaired["clusterNetwork"], repaired["serviceNetwork"] = entries, c.ServiceNetworks
	r.fields["networking"] = repaired
}

func networkType(v yamldoc.Value) string {
	const ovn = "OVNKubernetes"
	written, ok := v.Text()
	switch strings.ToLower(strings.ReplaceAll(written, "-", "")) {
	case "ovnkubernetes":
		v.Repaired(written, ovn)
		return ovn
	case "openshiftsdn", "kuryr":
		v.Errorf("Write "+ovn+".", "%s can no longer be installed", written)
	default:
		if !ok {
			return ovn
		}
		v.Warnf("Write "+ovn+", or list the plugin's manifests in lab.yaml.", "%s is not part of the release; no node becomes Ready without its manifests", yamldoc.Quote(written))
	}
	return written
}

type networkEntry struct {
	CIDR       netip.Prefix `yaml:"cidr"`
	HostPrefix int          `yaml:"hostPrefix,omitempty"`
}

func podNetworks(v yamldoc.Value) (networks []network, entries []networkEntry) {
	items := networkItems(v)
	if len(items) == 0 {
		prefix := netip.MustParsePrefix(defaultPods)
		return []network{{prefix: prefix, kind: "default pod"}}, []networkEntry{{prefix, defaultHostPrefix}}
	}
	for _, item := range items {
		cidr, blame, hostPrefix := item, item, defaultHostPrefix
		if item.IsMap() {
			fields := fieldsOf(item, "cidr", "hostPrefix")
			cidr, blame = required(fields.Get("cidr")), fields.Get("hostPrefix")
			if bits, ok := blame.Int(1, 30); ok {
				hostPrefix = bits
			}
		}
		prefix, ok := cidr.ClusterNetwork()
		if !ok {
			continue
		}
		if hostPrefix < prefix.Bits() {
			blame.Errorf(fmt.Sprintf("Set hostPrefix above %d, or use a larger network.", prefix.Bits()),
				"hostPrefix %d gives each node more than the whole of %s", hostPrefix, prefix)
		}
		networks, entries = append(networks, network{prefix, "pod", cidr}), append(entries, networkEntry{prefix, hostPrefix})
	}
	return networks, entries
}

func serviceNetworks(v yamldoc.Value) []network {
	items := v.Items()
	if len(items) == 0 {
		return []network{{prefix: netip.MustParsePrefix(defaultServices), kind: "default service"}}
	}
	if len(items) > 1 {
		items[1].Errorf("Keep one IPv4 network.", "a cluster has only one service network")
	}
	cidr := cidrOf(items[0])
	prefix, ok := cidr.ClusterNetwork()
	if !ok {
		return nil
	}
	if prefix.Bits() < 12 {
		cidr.Errorf("Use a /12 or a smaller network, such as "+defaultServices+".", "%s is too large for a service network", prefix)
	}
	return []network{{prefix, "service", cidr}}
}

func networkItems(v yamldoc.Value) []yamldoc.Value {
	items := v.Items()
	if len(items) > maxNetworks {
		v.Errorf("Use fewer, larger networks.", "more than %d networks", maxNetworks)
		return items[:maxNetworks]
	}
	return items
}

// cidrOf takes a network written either bare or as {cidr: ...}.
func cidrOf(item yamldoc.Value) yamldoc.Value {
	if item.IsMap() {
		return required(fieldsOf(item, "cidr").Get("cidr"))
	}
	return item
}

func required(cidr yamldoc.Value) yamldoc.Value {
	if !cidr.Present() {
		cidr.Errorf("Add cidr, under the same dash as the entry's other keys.", "the entry has no cidr")
	}
	return cidr
}

func checkOverlaps(networks []network) {
	for i, later := range networks {
		for _, earlier := range networks[:i] {
			blamed, other := later, earlier
			if !blamed.value.Present() {
				blamed, other = earlier, later
			}
			if blamed.prefix.Overlaps(other.prefix) {
				blamed.value.Errorf("Change one of the two.", "%s overlaps the %s network %s", blamed.prefix, other.kind, other.prefix)
			}
		}
	}
}

func prefixes(networks []network) []netip.Prefix {
	var all []netip.Prefix
	for _, n := range networks {
		all = append(all, n.prefix)
	}
	return all
}
