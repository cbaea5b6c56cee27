// Package host inspects the machine that upikit runs on, and the user who ran it.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/internal/config/plan"
)

// minClaimBits is the shortest prefix that counts as in use. It excludes default routes, and the /1 routes with
// which VPNs replace them.
const minClaimBits = 8

// Claims lists the IPv4 addresses that the host relies on: its routes in every table,
// their gateways, and its resolvers. Routes on ownBridge are left out.
func Claims(ownBridge string) ([]plan.Claim, error) {
	routes, err := allRoutes()
	if err != nil {
		return nil, err
	}
	var claims []plan.Claim
	for _, route := range routes {
		device := ""
		if link, err := net.InterfaceByIndex(route.LinkIndex); err == nil {
			if link.Name == ownBridge {
				continue
			}
			device = " on " + link.Name
		}
		if route.Table != unix.RT_TABLE_MAIN && route.Table != unix.RT_TABLE_LOCAL {
			device += fmt.Sprint(" in table ", route.Table)
		}
		if prefix := prefixOf(route.Dst); prefix.Bits() >= minClaimBits && route.Type != unix.RTN_BROADCAST {
			claims = append(claims, plan.Claim{Prefix: prefix, Owner: "the host's route" + device})
		}
		if gateway, ok := netip.AddrFromSlice(route.Gw.To4()); ok {
			claims = append(claims, plan.Claim{Prefix: netip.PrefixFrom(gateway, 32), Owner: "the host's gateway" + device})
		}
	}
	for _, resolver := range resolvers() {
		claims = append(claims, plan.Claim{Prefix: netip.PrefixFrom(resolver, 32), Owner: "the host's DNS server"})
	}
	return claims, nil
}

// allRoutes lists the IPv4 routes of every table. It retries if they change while they are being read.
func allRoutes() ([]netlink.Route, error) {
	for attempt := 1; ; attempt++ {
		routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
		if err == nil {
			return routes, nil
		}
		if attempt == 5 || !errors.Is(err, netlink.ErrDumpInterrupted) {
			return nil, fmt.Errorf("could not list the host's routes: %w", err)
		}
	}
}

// Route is a route by which packets leave the host.
type Route struct {
	To     netip.Prefix
	Device string
	// MTU is the route's MTU if it has one, and otherwise the device's.
	MTU                int
	Bridge, ViaGateway bool
}

// Routes lists the IPv4 routes of every table, except those on ownBridge.
func Routes(ownBridge string) ([]Route, error) {
	routes, err := allRoutes()
	links := map[int]netlink.Link{}
	var paths []Route
	for _, route := range routes {
		index := route.LinkIndex
		if len(route.MultiPath) > 0 {
			index = route.MultiPath[0].LinkIndex
		}
		if _, known := links[index]; !known && index != 0 {
			links[index], _ = netlink.LinkByIndex(index) // A link that was just deleted is skipped below.
		}
		link := links[index]
		if link == nil || route.Type != unix.RTN_UNICAST || link.Attrs().Name == ownBridge {
			continue
		}
		path := Route{
			To: prefixOf(route.Dst), Device: link.Attrs().Name, MTU: cmp.Or(route.MTU, link.Attrs().MTU),
			Bridge: link.Type() == "bridge", ViaGateway: route.Gw != nil,
		}
		if !path.To.IsValid() {
			path.To = netip.PrefixFrom(netip.IPv4Unspecified(), 0)
		}
		paths = append(paths, path)
	}
	return paths, err
}

// resolvers returns the host's IPv4 DNS servers, including those behind the systemd-resolved stub.
func resolvers() []netip.Addr {
	var found []netip.Addr
	for _, path := range []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"} {
		config, err := dns.ClientConfigFromFile(path)
		if err != nil {
			continue
		}
		for _, server := range config.Servers {
			if addr, err := netip.ParseAddr(server); err == nil && addr.Is4() && !slices.Contains(found, addr) {
				found = append(found, addr)
			}
		}
	}
	return found
}

// BridgeTo returns the name of the bridge that is connected to the subnet of addr. It returns "" if the host
// already has addr, or if no bridge has an address in that subnet.
func BridgeTo(addr netip.Addr) (string, error) {
	addresses, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil {
		return "", fmt.Errorf("could not list the host's addresses: %w", err)
	}
	bridge := ""
	for _, address := range addresses {
		prefix := prefixOf(address.IPNet)
		if prefix.Addr() == addr {
			return "", nil
		}
		if link, err := netlink.LinkByIndex(address.LinkIndex); err == nil && link.Type() == "bridge" && prefix.Contains(addr) {
			bridge = link.Attrs().Name
		}
	}
	return bridge, nil
}

func prefixOf(network *net.IPNet) netip.Prefix {
	if network == nil {
		return netip.Prefix{}
	}
	addr, _ := netip.AddrFromSlice(network.IP.To4())
	bits, _ := network.Mask.Size()
	return netip.PrefixFrom(addr, bits)
}
