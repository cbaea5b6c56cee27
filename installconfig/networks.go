package installconfig

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

const (
	ovn               = "OVNKubernetes"
	defaultPods       = "10.128.0.0/14"
	defaultServices   = "172.30.0.0/16"
	defaultHostPrefix = 23
	maxHostPrefix     = 30
	maxNetworks       = 32
)

// network is one of the cluster's networks, with the value that sets it. The value is absent for a default.
type network struct {
	prefix netip.Prefix
	// name is how a message refers to it, such as "the pod network".
	name  string
	value yamldoc.Value
}

// networkEntry is an item of clusterNetwork or machineNetwork in the installer's copy.
type networkEntry struct {
	CIDR       netip.Prefix `yaml:"cidr"`
	HostPrefix int          `yaml:"hostPrefix,omitempty"`
}

// networkReader reads the lists of networks in one file.
type networkReader struct {
	plugin string
	// reportedIPv6 keeps a dual-stack file from getting the same error for each list.
	reportedIPv6 bool
}

func (r reader) readNetworking(v yamldoc.Value) {
	oldKeys := []string{"type", "machineCIDR", "clusterNetworks", "serviceCIDR"}
	keys := []string{"networkType", "machineNetwork", "clusterNetwork", "serviceNetwork", "ovnKubernetesConfig", "clusterNetworkMTU"}
	fields := fieldsOf(v, slices.Concat(keys, oldKeys)...)
	rejectMTU(fields.Get("clusterNetworkMTU"))

	n := networkReader{plugin: networkType(newOrOld(fields, "networkType", "type"))}
	pods, podEntries := n.podNetworks(newOrOld(fields, "clusterNetwork", "clusterNetworks"))
	services := n.serviceNetworks(newOrOld(fields, "serviceNetwork", "serviceCIDR"))
	machines := n.machineNetworks(newOrOld(fields, "machineNetwork", "machineCIDR"))
	internal, ovnConfig := readOVN(fields.Get("ovnKubernetesConfig"), n.plugin, podEntries)
	checkOverlaps(slices.Concat(internal, pods, services, machines))

	r.config.ClusterNetworks = prefixes(pods)
	r.config.ServiceNetworks = prefixes(services)
	r.config.MachineNetworks = prefixes(machines)
	r.config.OVNNetworks = prefixes(internal)

	repaired := fields.Data()
	for _, key := range oldKeys {
		delete(repaired, key)
	}
	repaired["networkType"] = n.plugin
	repaired["clusterNetwork"] = podEntries
	repaired["serviceNetwork"] = r.config.ServiceNetworks
	if ovnConfig != nil {
		repaired["ovnKubernetesConfig"] = ovnConfig
	}
	r.fields["networking"] = repaired
}

// newOrOld returns the value of a key or, if that is empty, of the older key that the installer converts to it.
func newOrOld(fields yamldoc.Fields, key, oldKey string) yamldoc.Value {
	current := fields.Get(key)
	old := fields.Get(oldKey)
	if old.Empty() {
		return current
	}
	if current.Empty() {
		return old.As(current.Place().Field)
	}
	old.Warnf(warning.IgnoredInput, "Remove "+oldKey+".", "%s is ignored, because %s replaces it", oldKey, key)
	return current
}

func rejectMTU(v yamldoc.Value) {
	// The installer treats 0 as not set.
	if v.Present() && v.Data() != 0 {
		v.Errorf("Remove it, and set network.mtu in lab.yaml.", "the installer does not allow clusterNetworkMTU on platform none")
	}
}

func networkType(v yamldoc.Value) string {
	written, ok := v.Text()
	switch strings.ToLower(strings.ReplaceAll(written, "-", "")) {
	case "ovnkubernetes":
		v.Repaired(written, ovn)
		return ovn
	case "openshiftsdn", "kuryr":
		v.Errorf("Set networkType to "+ovn+".", "%s can no longer be installed", written)
	default:
		if !ok {
			return ovn
		}
		v.Warnf(warning.NetworkPlugin, "Set networkType to "+ovn+", or list the plugin's manifests in lab.yaml.",
			"%s is not part of the release; nodes will not become Ready without the plugin's manifests", yamldoc.Quote(written))
	}
	return written
}

// listItem is an entry in a list of networks. Its fields are empty if it is written as a bare network.
type listItem struct {
	cidr   yamldoc.Value
	fields yamldoc.Fields
}

// items returns the IPv4 entries of a list. An entry is a bare network, or a map with cidr and the other keys.
func (n *networkReader) items(v yamldoc.Value, otherKeys ...string) []listItem {
	values := v.Items()
	if len(values) > maxNetworks {
		v.Errorf("Use fewer, larger networks.", "too many networks: the limit is %d", maxNetworks)
		values = values[:maxNetworks]
	}
	var items []listItem
	for _, value := range values {
		item := listItem{cidr: value}
		if value.IsMap() {
			item.fields = fieldsOf(value, append([]string{"cidr"}, otherKeys...)...)
			item.cidr = requireCIDR(item.fields.Get("cidr"))
		}
		switch {
		case !item.cidr.IsIPv6Network():
			items = append(items, item)
		case !n.reportedIPv6:
			n.reportedIPv6 = true
			item.cidr.Errorf("Remove the IPv6 entries from clusterNetwork, serviceNetwork and machineNetwork.",
				"IPv6 is not supported: upikit installs IPv4 clusters only")
		}
	}
	return items
}

func (n *networkReader) podNetworks(v yamldoc.Value) ([]network, []networkEntry) {
	if len(v.Items()) == 0 {
		prefix := netip.MustParsePrefix(defaultPods)
		return []network{{prefix: prefix, name: "the default pod network"}}, []networkEntry{{prefix, defaultHostPrefix}}
	}
	var networks []network
	var entries []networkEntry
	for _, item := range n.items(v, "hostPrefix", "hostSubnetLength") {
		hostPrefix, hostPrefixValue := readHostPrefix(item.fields)
		prefix, ok := item.cidr.ClusterNetwork()
		if !ok {
			continue
		}
		at := item.cidr
		if hostPrefixValue.Present() {
			at = hostPrefixValue
		}
		switch {
		case hostPrefix < prefix.Bits() && n.plugin != ovn && !hostPrefixValue.Present():
			// Other plugins do not need a hostPrefix.
			hostPrefix = 0
		case hostPrefix < prefix.Bits():
			at.Errorf(fmt.Sprintf("Set hostPrefix above %d, or use a larger network.", prefix.Bits()),
				"hostPrefix %d would give each node a subnet larger than the whole network %s", hostPrefix, prefix)
		case n.plugin == ovn && len(entries) > 0 && hostPrefix != entries[0].HostPrefix:
			at.Errorf("Use the same hostPrefix in every entry.",
				"hostPrefix is %d here and %d in the first entry, but %s requires the same value in every entry", hostPrefix, entries[0].HostPrefix, ovn)
		}
		networks = append(networks, network{prefix, "the pod network", item.cidr})
		entries = append(entries, networkEntry{prefix, hostPrefix})
	}
	return networks, entries
}

// readHostPrefix returns the prefix length of each node's share of a pod network, and the value that sets it, if any.
// The older hostSubnetLength counts the bits of the address that are left for pods. For both keys, 0 means not set.
func readHostPrefix(fields yamldoc.Fields) (int, yamldoc.Value) {
	current := fields.Get("hostPrefix")
	old := fields.Get("hostSubnetLength")
	hostPrefix, _ := readBits(current, 0, maxHostPrefix)
	if hostPrefix > 0 {
		if old.Present() {
			old.Warnf(warning.IgnoredInput, "Remove hostSubnetLength.", "hostSubnetLength is ignored, because hostPrefix replaces it")
		}
		return hostPrefix, current
	}
	if old.Data() != 0 {
		if length, ok := readBits(old, 32-maxHostPrefix, 31); ok {
			return 32 - length, old
		}
	}
	return defaultHostPrefix, yamldoc.Value{}
}

// readBits reads a number of bits. It rejects one such as 024, which the installer reads as octal and a person as decimal.
func readBits(v yamldoc.Value, minimum, maximum int) (int, bool) {
	bits, ok := v.Int(minimum, maximum)
	asYAML, isNumber := v.Data().(int)
	if ok && isNumber && asYAML != bits {
		v.Errorf("Remove the leading zero.", "the leading zero makes the installer read this as %d, not %d", asYAML, bits)
	}
	return bits, ok
}

func (n *networkReader) serviceNetworks(v yamldoc.Value) []network {
	if len(v.Items()) == 0 {
		return []network{{prefix: netip.MustParsePrefix(defaultServices), name: "the default service network"}}
	}
	items := n.items(v)
	if len(items) == 0 {
		return nil
	}
	if len(items) > 1 {
		items[1].cidr.Errorf("Keep one IPv4 network.", "a cluster can have only one service network")
	}
	cidr := items[0].cidr
	prefix, ok := cidr.ClusterNetwork()
	if !ok {
		return nil
	}
	if prefix.Bits() < 12 {
		cidr.Errorf("Use a /12 or a smaller network, such as "+defaultServices+".", "%s is too large for a service network", prefix)
	}
	return []network{{prefix, "the service network", cidr}}
}

func (n *networkReader) machineNetworks(v yamldoc.Value) []network {
	var networks []network
	for _, item := range n.items(v) {
		if prefix, ok := item.cidr.MachineNetwork(); ok {
			networks = append(networks, network{prefix, "the machine network", item.cidr})
		}
	}
	return networks
}

func requireCIDR(cidr yamldoc.Value) yamldoc.Value {
	if !cidr.Present() {
		cidr.Errorf("Add cidr to the same list item as the entry's other keys.", "the entry has no cidr")
	}
	return cidr
}

func checkOverlaps(networks []network) {
	for i, later := range networks {
		for _, earlier := range networks[:i] {
			// Report the error at a network that is in the file, and not at a default.
			reported := later
			other := earlier
			if !reported.value.Present() {
				reported = earlier
				other = later
			}
			if reported.prefix.Overlaps(other.prefix) {
				reported.value.Errorf(overlapRemedy(other), "%s overlaps %s %s", reported.prefix, other.name, other.prefix)
			}
		}
	}
}

func overlapRemedy(other network) string {
	if other.value.Present() {
		return "Change one of the two networks."
	}
	return "Choose a network outside " + other.prefix.String() + "."
}

func prefixes(networks []network) []netip.Prefix {
	var all []netip.Prefix
	for _, n := range networks {
		all = append(all, n.prefix)
	}
	return all
}
