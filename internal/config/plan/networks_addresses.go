package plan

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/labconfig"
)

const ownAddressRemedy = "Give each node its own address, in its entry under `nodes`."

// furtherAddresses tracks the addresses on one further network.
type furtherAddresses struct {
	subnet netip.Prefix
	owners map[netip.Addr]string
}

func (f furtherAddresses) usable(address netip.Addr) bool {
	isBroadcast := !f.subnet.Contains(address.Next())
	return f.subnet.Contains(address) && address != f.subnet.Addr() && !isBroadcast
}

func (f furtherAddresses) free(address netip.Addr) bool {
	return f.usable(address) && f.owners[address] == ""
}

func (f furtherAddresses) assign(nic extraNIC, address netip.Addr) {
	nic.Address = netip.PrefixFrom(address, f.subnet.Bits())
	f.owners[address] = nic.node.Name
}

// assignAddresses gives each node an address on a further network. An address in lab.yaml has priority, then the
// pinned one, then the one with the same offset as the node's own address. Otherwise the node gets the lowest free
// address. If a node has several interfaces on the network, only the first gets an address automatically.
func (f furtherNetworks) assignAddresses(network labconfig.FurtherNetwork, nics []extraNIC) {
	addresses := furtherAddresses{subnet: network.Subnet, owners: map[netip.Addr]string{}}
	var waiting []extraNIC
	seen := map[string]bool{}
	for _, nic := range nics {
		if nic.Address.IsValid() {
			f.assignConfigured(addresses, nic)
		} else if network.Subnet.IsValid() && !seen[nic.node.Name] {
			waiting = append(waiting, nic)
		}
		seen[nic.node.Name] = true
	}
	assignIfFree := func(choose func(extraNIC) netip.Addr) {
		waiting = slices.DeleteFunc(waiting, func(nic extraNIC) bool {
			if address := choose(nic); addresses.free(address) {
				addresses.assign(nic, address)
			}
			return nic.Address.IsValid()
		})
	}
	assignIfFree(func(nic extraNIC) netip.Addr {
		if before := f.pinned[nic.node.Name].ExtraNICs; nic.index < len(before) {
			return before[nic.index].Address.Addr()
		}
		return netip.Addr{}
	})
	// A node that is being removed still runs while the new ones start.
	for _, node := range f.removed {
		for _, nic := range node.ExtraNICs {
			addresses.owners[nic.Address.Addr()] = node.Name
		}
	}
	assignIfFree(func(nic extraNIC) netip.Addr {
		if !nic.node.Address.IsValid() {
			return netip.Addr{}
		}
		return addressAt(network.Subnet, offsetIn(f.nodeSubnet, nic.node.Address))
	})
	assignIfFree(func(extraNIC) netip.Addr {
		address := network.Subnet.Addr().Next()
		for addresses.usable(address) && !addresses.free(address) {
			address = address.Next()
		}
		return address
	})
	if len(waiting) > 0 {
		f.add(f.lab.Locate("networks."+network.Name+".subnet").Errorf("Use a larger network.",
			"the subnet %s is too small for %d nodes", network.Subnet, len(seen)))
	}
}

// assignConfigured checks an address from lab.yaml, and gives it the subnet's prefix length.
func (f furtherNetworks) assignConfigured(addresses furtherAddresses, nic extraNIC) {
	address := nic.Address.Addr()
	subnet := addresses.subnet
	switch {
	case !subnet.IsValid():
		f.addOnce(nic.at.Errorf("Set the network's subnet under `networks`, or remove the address.", "the network %s has no subnet", nic.Network))
	case !addresses.usable(address):
		f.addOnce(nic.at.Errorf("Choose an address in the subnet, or remove the key.", "%s is not an address for a node in the subnet %s", address, subnet))
	case !nic.Address.IsSingleIP() && nic.Address.Bits() != subnet.Bits():
		f.addOnce(nic.at.Errorf("Remove the prefix length from the address.", "%s has a different prefix length than the subnet %s", nic.Address, subnet))
	case !addresses.free(address):
		f.addOnce(nic.at.Errorf(ownAddressRemedy, "%s is already an address of %s", address, addresses.owners[address]))
	default:
		addresses.assign(nic, address)
	}
}

// offsetIn returns the offset of an address in the subnet.
func offsetIn(subnet netip.Prefix, address netip.Addr) int {
	return int(binary.BigEndian.Uint32(address.AsSlice()) - binary.BigEndian.Uint32(subnet.Addr().AsSlice()))
}
