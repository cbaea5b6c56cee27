package labconfig

import (
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/layout"
)

// Expose makes the cluster reachable on an address of the host. It is disabled if Address is not valid.
type Expose struct {
	Address netip.Addr
	// Ports is in ascending order, with its default filled in.
	Ports []int
}

func (l *Lab) readExpose(v yamldoc.Value) {
	if !v.Present() {
		return
	}
	const remedy = "Use the host's address on the LAN, as in `expose: {address: 192.168.1.20}`. " +
		"To list the host's addresses, run `ip -4 address`."
	fields := fieldsOf(v, "address", "ports")
	switch address, ok := fields.Get("address").Address(); {
	case ok && address.IsGlobalUnicast():
		l.Expose.Address = address
	case ok:
		fields.Get("address").Errorf(remedy, "%s is not a unicast LAN address", address)
	case v.IsMap() && !fields.Get("address").Present():
		v.Errorf(remedy, "the address to expose the cluster on is missing")
	}
	ports := []int{layout.PortHTTP, layout.PortHTTPS, layout.PortAPI}
	items := fields.Get("ports").Items()
	if fields.Get("ports").Present() {
		ports = nil
		if len(items) == 0 {
			fields.Get("ports").Errorf("List at least one port, or remove `expose`.", "the list of ports to expose is empty")
		}
	}
	for _, item := range items {
		if port, ok := item.Int(1, 65535); ok && whyNotExpose(port) != "" {
			item.Errorf("Choose from 80, 443, 6443, 53 (DNS) and 8080 (the status page).", "port %d cannot be exposed: %s", port, whyNotExpose(port))
		} else if ok {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	l.Expose.Ports = slices.Compact(ports)
}

// whyNotExpose returns the reason why a port cannot be exposed, or "" if it can.
func whyNotExpose(port int) string {
	switch port {
	case layout.PortDNS, layout.PortHTTP, layout.PortHTTPS, layout.PortAPI, layout.PortStatusPage:
		return ""
	case layout.PortMachineConfig:
		return "the machine config server would give anyone the credentials to join as a node"
	case layout.PortFiles:
		return "the Ignition files contain the cluster's keys"
	case layout.PortImageCache:
		return "anyone could pull images through the image cache with your pull secret"
	}
	return "the cluster has no service on that port"
}
