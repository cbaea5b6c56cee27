package vm

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// NetworkInfo describes an existing libvirt network.
type NetworkInfo struct {
	Name, Bridge string
	// Owner is zero for a network that upikit did not create.
	Owner   Owner
	Active  bool
	Subnets []netip.Prefix
	// MTU is 0 for libvirt's default.
	MTU int
	// Leases lists the static leases, whether or not a guest is using them.
	Leases []Lease
}

// Networks lists every network, running or not, sorted by name.
func (h *Hypervisor) Networks(ctx context.Context) ([]NetworkInfo, error) {
	return call(ctx, h, "list networks", func(s *session) ([]NetworkInfo, error) {
		handles, _, err := s.ConnectListAllNetworks(1, 0)
		if err != nil {
			return nil, err
		}
		var infos []NetworkInfo
		for _, handle := range handles {
			n, err := s.readNetwork(handle)
			if hasCode(err, libvirt.ErrNoNetwork) {
				continue
			} else if err != nil {
				return nil, err
			}
			infos = append(infos, n.info())
		}
		slices.SortFunc(infos, func(a, b NetworkInfo) int { return cmp.Compare(a.Name, b.Name) })
		return infos, nil
	})
}

// ActiveLeases lists the leases that guests are using now, sorted by address. A missing network has no leases.
func (h *Hypervisor) ActiveLeases(ctx context.Context, network string) ([]Lease, error) {
	return call(ctx, h, fmt.Sprintf("list the leases of network %q", network), func(s *session) ([]Lease, error) {
		handle, err := s.NetworkLookupByName(network)
		if err != nil {
			return nil, ignoreCodes(err, libvirt.ErrNoNetwork)
		}
		held, _, err := s.NetworkGetDhcpLeases(handle, nil, 1, 0)
		if err != nil {
			return nil, ignoreCodes(err, libvirt.ErrNoNetwork)
		}
		var leases []Lease
		for _, lease := range held {
			if address, err := netip.ParseAddr(lease.Ipaddr); err == nil {
				leases = append(leases, Lease{Name: stringOrEmpty(lease.Hostname), MAC: stringOrEmpty(lease.Mac), Address: address})
			}
		}
		slices.SortFunc(leases, func(a, b Lease) int { return a.Address.Compare(b.Address) })
		return leases, nil
	})
}

func stringOrEmpty(value libvirt.OptString) string {
	if len(value) == 0 {
		return ""
	}
	return value[0]
}

type foundNetwork struct {
	handle   libvirt.Network
	def      libvirtxml.Network
	metadata ownerMetadata
	active   bool
}

func (s *session) readNetwork(handle libvirt.Network) (*foundNetwork, error) {
	document, err := s.NetworkGetXMLDesc(handle, 0)
	if err != nil {
		return nil, err
	}
	active, err := s.NetworkIsActive(handle)
	if err != nil {
		return nil, err
	}
	n := &foundNetwork{handle: handle, active: active == 1}
	n.metadata, err = readOwnerMetadata(document)
	if err != nil {
		return nil, err
	}
	return n, n.def.Unmarshal(document)
}

func (n *foundNetwork) info() NetworkInfo {
	info := NetworkInfo{Name: n.handle.Name, Owner: n.metadata.owner(), Active: n.active}
	if n.def.Bridge != nil {
		info.Bridge = n.def.Bridge.Name
	}
	if n.def.MTU != nil {
		info.MTU = int(n.def.MTU.Size)
	}
	for _, ip := range n.def.IPs {
		if subnet := subnetOf(ip); subnet.IsValid() {
			info.Subnets = append(info.Subnets, subnet)
		}
	}
	for _, host := range dhcpHosts(&n.def) {
		if address, err := netip.ParseAddr(host.IP); err == nil {
			info.Leases = append(info.Leases, Lease{Name: host.Name, MAC: host.MAC, Address: address})
		}
	}
	return info
}

// subnetOf returns the subnet of an IP element, from its prefix or netmask. If it has neither, libvirt uses the address
// class.
func subnetOf(ip libvirtxml.NetworkIP) netip.Prefix {
	address, err := netip.ParseAddr(ip.Address)
	if err != nil {
		return netip.Prefix{}
	}
	bits := int(ip.Prefix)
	switch {
	case bits != 0:
	case ip.Netmask != "":
		bits, _ = net.IPMask(net.ParseIP(ip.Netmask).To4()).Size()
	case address.Is4():
		bits, _ = net.IP(address.AsSlice()).DefaultMask().Size()
	default:
		bits = 64
	}
	return netip.PrefixFrom(address, bits).Masked()
}

func dhcpHosts(def *libvirtxml.Network) []libvirtxml.NetworkDHCPHost {
	var hosts []libvirtxml.NetworkDHCPHost
	for _, ip := range def.IPs {
		if ip.DHCP == nil {
			continue
		}
		for _, host := range ip.DHCP.Hosts {
			// Copy only these fields, so that hosts can be compared with ==.
			hosts = append(hosts, libvirtxml.NetworkDHCPHost{MAC: host.MAC, Name: host.Name, IP: host.IP})
		}
	}
	return hosts
}
