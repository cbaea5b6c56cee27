package serve

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// ports are the open sockets of all the services.
type ports struct {
	udp *net.UDPConn
	tcp map[uint16]*net.TCPListener
	// pageErr is the error from opening the status page's port. It does not stop the other services.
	pageErr error
	// cacheErr is the same for the image cache.
	cacheErr error
	// link is nil if the services use an address of the host.
	link *link
}

// listen opens the ports on the host if it has the services' address, and otherwise in a namespace on the bridge.
func listen(cfg control.Config) (*ports, error) {
	address := cfg.Plan.Services
	if !address.Is4() || address.IsUnspecified() {
		return nil, report.Errorf(report.KindConfig, "the services require a specific IPv4 address, not %s", address).
			WithRemedy("Set network.services in lab.yaml.")
	}
	local, err := isHostAddress(address)
	if err != nil {
		return nil, err
	}
	p := &ports{tcp: map[uint16]*net.TCPListener{}}
	bind := func() error {
		if cfg.Cache != nil {
			p.cacheErr = p.bindTCP(address, layout.PortImageCache)
		}
		return p.bind(address)
	}
	switch {
	case local:
		err = bind()
	case cfg.Bridge == "":
		err = report.Errorf(report.KindHost, "the services' address %s is not an address of this host", address).
			WithRemedy("Add it with `sudo ip address add %s/%d dev INTERFACE`, "+
				"or set network.services in lab.yaml to an address that the host has.", address, cfg.Plan.Subnet.Bits())
	default:
		p.link, err = joinBridge(cfg, bind)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *ports) bind(address netip.Addr) (err error) {
	p.udp, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, layout.PortDNS)))
	if err != nil {
		return bindError(err, layout.PortDNS)
	}
	for _, port := range append(layout.LoadBalancerPorts(), layout.PortDNS, layout.PortFiles) {
		if err := p.bindTCP(address, port); err != nil {
			return err
		}
	}
	p.pageErr = p.bindTCP(address, layout.PortStatusPage)
	return nil
}

func (p *ports) bindTCP(address netip.Addr, port uint16) error {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, port)))
	if err != nil {
		return bindError(err, port)
	}
	p.tcp[port] = listener
	return nil
}

func (p *ports) close() {
	if p.udp != nil {
		p.udp.Close()
	}
	for _, listener := range p.tcp {
		listener.Close()
	}
	if p.link != nil {
		p.link.close()
	}
}

func bindError(err error, port uint16) error {
	failure := report.Errorf(report.KindHost, "open port %d: %w", port, err)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return failure.WithRemedy("Run `sudo ss -lntup sport = :%d` to find the program that uses the port. "+
			"Stop that program, or configure it not to listen on this address.", port)
	case errors.Is(err, syscall.EACCES):
		return failure.WithRemedy("Run the command with sudo. upikit drops root privileges after it opens its ports.")
	}
	return failure
}

func isHostAddress(address netip.Addr) (bool, error) {
	if address.IsLoopback() {
		return true, nil
	}
	all, err := net.InterfaceAddrs()
	if err != nil {
		return false, fmt.Errorf("list the host's addresses: %w", err)
	}
	return slices.ContainsFunc(all, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	}), nil
}
