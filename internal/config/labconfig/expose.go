package labconfig

import (
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/layout"
)

// Expose offers the cluster on an address of the host. It is off while Address is not valid.
type Expose struct {
	Address netip.Addr
	// Ports is in rising order, with its default filled in.
	Ports []int
}

func (l *Lab) readExpose(v yamldoc.Value) {
	if !v.Present() {
		return
	}
	const remedy = "Give the host's address on the LAN, as in `expose: {address: 192.168.1.20}`. `ip -4 address` lists them."
	fields := fieldsOf(v, "address", "ports")
	switch address, ok := fields.Get("address").Address(); {
	case ok && address.IsGlobalUnicast():
		l.Expose.Address = address
	case ok:
		fields.Get("address").Errorf(remedy, "%s is not one address on a LAN", address)
	case v.IsMap() && !fields.Get("address").Present():
		v.Errorf(remedy, "there is no address to expose the cluster on")
	}
	ports, items := []int{layout.PortHTTP, layout.PortHTTPS, layout.PortAPI}, fields.Get("ports").Items()
	if fields.Get("ports").Present() {
		if ports = nil; len(items) == 0 {
			fields.Get("ports").Errorf("List some, or remove `expose` to turn it off.", "there are no ports to expose")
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

func whyNotExpose(port int) string {
	switch port {
	case layout.PortDNS, layout.PortHTTP, layout.PortHTTPS, layout.PortAPI, layout.PortStatusPage:
		return ""
	case layout.PortMachineConfig:
		return "the config server gives anyone the credentials to join as a node"
	case layout.PortFiles:
		return "the Ignition files hold the cluster's keys"
	case layout.PortImageCache:
		return "the image cache pulls with your pull secret for anyone"
	}
	return "the cluster has no service there"
}
