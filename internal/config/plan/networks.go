package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// extraNIC is one of the planned nodes' extra network interfaces.
type extraNIC struct {
	*report.NIC
	node report.Node
	// index is the position in the node's list.
	index int
	// at is the entry in lab.yaml, which belongs to the node or to its pool.
	at yamldoc.Place
}

func (b *builder) extraNICs() []extraNIC {
	var nics []extraNIC
	overrides := b.overrides()
	for _, node := range b.plan.Nodes {
		for i := range node.ExtraNICs {
			at := b.locateSetting(node, fmt.Sprintf("extraNICs[%d]", i), overrides[node.Name].ExtraNICs != nil)
			nics = append(nics, extraNIC{NIC: &node.ExtraNICs[i], node: node, index: i, at: at})
		}
	}
	return nics
}

// furtherNetworks checks the networks and bridges that the extra NICs use, and gives the NICs their addresses.
type furtherNetworks struct {
	*findings
	lab *labconfig.Lab
	// nodeSubnet is the nodes' own network.
	nodeSubnet netip.Prefix
	// internal contains the networks that the cluster itself uses, and onHost the networks that the host uses.
	internal, onHost []Claim
	pinned, removed  map[string]report.Node
}

// addNetworks adds the further networks that the nodes use, and gives the nodes addresses on them.
func (b *builder) addNetworks() {
	further := furtherNetworks{
		findings: &b.findings, lab: b.Lab, nodeSubnet: b.plan.Subnet, internal: b.internalNetworks(), onHost: b.hostNetworks(),
		pinned: b.pinnedNodes(), removed: b.removedNodes(),
	}
	b.plan.Networks = further.connect(b.extraNICs())
}

// connect sets the addresses of the NICs, and returns the networks that they use.
func (f furtherNetworks) connect(all []extraNIC) []report.Network {
	inUse := append(slices.Clone(f.internal), Claim{f.nodeSubnet, "the nodes' own network"})
	byNetwork := map[string][]extraNIC{}
	var onBridges []extraNIC
	for _, nic := range all {
		if nic.Network == "" {
			onBridges = append(onBridges, nic)
			f.warnAboutForeignDHCP(nic)
		} else if f.checkNetworkExists(nic) {
			byNetwork[nic.Network] = append(byNetwork[nic.Network], nic)
		}
	}
	var used []report.Network
	for _, network := range f.lab.Networks {
		nics := byNetwork[network.Name]
		if len(nics) == 0 {
			continue
		}
		used = append(used, report.Network(network))
		f.checkOneHost(network, nics)
		if f.checkSubnet(network, inUse) {
			f.assignAddresses(network, nics)
		}
		inUse = append(inUse, Claim{network.Subnet, "the network " + network.Name})
	}
	slices.SortFunc(used, func(x, y report.Network) int { return strings.Compare(x.Name, y.Name) })
	f.checkBridgeAddresses(onBridges, inUse)
	return used
}

func hasBridgeNIC(node report.Node) bool {
	return slices.ContainsFunc(node.ExtraNICs, func(nic report.NIC) bool { return nic.Bridge != "" })
}

// warnAboutForeignDHCP warns if a node's first boot can get a DNS server from the network behind a bridge.
func (f furtherNetworks) warnAboutForeignDHCP(nic extraNIC) {
	if !nic.node.Installs() {
		f.addOnce(nic.at.Warnf(warning.ForeignDHCP, "Set `boot: live`, or remove the key `boot`.",
			"with `boot: image`, the first boot also uses DHCP on the bridge %s; a DNS server from that network can stop the node from fetching its config", nic.Bridge))
	}
}

func (f furtherNetworks) checkNetworkExists(nic extraNIC) bool {
	var names []string
	for _, network := range f.lab.Networks {
		names = append(names, network.Name)
	}
	if slices.Contains(names, nic.Network) {
		return true
	}
	remedy := "Add it under `networks`, as in storage: {subnet: 10.10.0.0/24}. For a bridge on the host, use {bridge: NAME}."
	if nearest, ok := yamldoc.Nearest(nic.Network, names); ok {
		remedy = "Did you mean " + nearest + "?"
	}
	f.addOnce(nic.at.Errorf(remedy, "there is no network named %s", yamldoc.Quote(nic.Network)))
	return false
}

// checkOneHost adds an error if the nodes on a network run on different hypervisors.
func (f furtherNetworks) checkOneHost(network labconfig.FurtherNetwork, nics []extraNIC) {
	first := nics[0].node
	if i := slices.IndexFunc(nics, func(nic extraNIC) bool { return nic.node.Host != first.Host }); i >= 0 {
		f.add(nics[i].at.Errorf("Put the nodes on one host with nodes.<name>.host, or connect them with {bridge: NAME}.",
			"the network %s exists on only one hypervisor, but %s and %s run on different ones", network.Name, first.Name, nics[i].node.Name))
	}
}

// checkSubnet reports whether a network's subnet is usable, and adds an error if it is not.
func (f furtherNetworks) checkSubnet(network labconfig.FurtherNetwork, inUse []Claim) bool {
	at := f.lab.Locate("networks." + network.Name + ".subnet")
	if claim, ok := findOverlap(network.Subnet, inUse); ok {
		f.add(at.Errorf("Choose another private network.", "%s overlaps %s, which is in use by %s", network.Subnet, claim.Prefix, claim.Owner))
		return false
	}
	if claim, ok := findOverlap(network.Subnet, f.onHost); ok {
		f.add(at.Warnf(warning.NetworkOverlap, "If the nodes need to reach the overlapping network, choose a different network here.",
			"%s overlaps %s, which is in use by %s", network.Subnet, claim.Prefix, claim.Owner))
	}
	return true
}

// checkBridgeAddresses adds an error for each address on a bridge that is repeated, or that would change a route of the node.
func (f furtherNetworks) checkBridgeAddresses(nics []extraNIC, inUse []Claim) {
	owners := map[netip.Addr]string{}
	for _, nic := range nics {
		address := nic.Address.Addr()
		claim, overlaps := findOverlap(nic.Address, inUse)
		switch {
		case !address.IsValid():
		case overlaps:
			f.addOnce(nic.at.Errorf("Use an address in another network, or remove it.",
				"%s overlaps %s, which is in use by %s", nic.Address, claim.Prefix, claim.Owner))
		case owners[address] != "":
			f.addOnce(nic.at.Errorf(ownAddressRemedy, "%s is already an address of %s", address, owners[address]))
		default:
			owners[address] = nic.node.Name
		}
	}
}
