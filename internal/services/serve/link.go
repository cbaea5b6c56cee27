package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

const innerLinkName = "services"

// link is the veth pair from the bridge into the services' network namespace. Only the sockets keep that namespace
// alive, so the kernel deletes the pair when they are closed.
type link struct {
	// host stays open, so that watch works even when no file descriptor is free.
	host   *netlink.Handle
	name   string
	bridge *netlink.LinkAttrs
}

// joinBridge calls bind in a new namespace that has the services' address on the bridge.
func joinBridge(cfg control.Config, bind func() error) (*link, error) {
	host, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("open netlink: %w", err)
	}
	l := &link{host: host, name: cfg.LinkName()}
	if err := l.join(cfg, bind); err != nil {
		l.close()
		failure := report.Classify(fmt.Errorf("join bridge %s: %w", cfg.Bridge, err), report.KindHost)
		if errors.Is(err, os.ErrPermission) {
			failure.Remedy = "Run the command with sudo. upikit drops root privileges after it opens its ports."
		} else if isLinkNotFound(err) {
			failure.Remedy = "Run `upikit up` to start the cluster's network."
		}
		return nil, failure
	}
	return l, nil
}

func (l *link) join(cfg control.Config, bind func() error) error {
	bridge, err := l.host.LinkByName(cfg.Bridge)
	if err != nil {
		return err
	}
	l.bridge = bridge.Attrs()
	if err := cfg.RemoveLink(); err != nil {
		return err
	}
	return inNewNamespace(func(inner netns.NsHandle) error {
		// Fixed MAC addresses keep the nodes' ARP caches valid across a restart. The host side gets a high
		// address, because a bridge without its own MAC address uses the lowest address of its ports.
		address := cfg.Plan.Services.AsSlice()
		veth := netlink.NewVeth(netlink.NewLinkAttrs())
		veth.Name = l.name
		veth.MTU = l.bridge.MTU
		veth.MasterIndex = l.bridge.Index
		veth.HardwareAddr = append(net.HardwareAddr{0xfe, 0x75}, address...)
		veth.PeerName = innerLinkName
		veth.PeerNamespace = netlink.NsFd(inner)
		veth.PeerHardwareAddr = append(net.HardwareAddr{0x02, 0x75}, address...)
		if err := l.host.LinkAdd(veth); err != nil {
			return fmt.Errorf("add veth %s: %w", l.name, err)
		}
		if err := l.host.LinkSetUp(veth); err != nil {
			return fmt.Errorf("bring %s up: %w", l.name, err)
		}
		if err := configureInner(cfg.Plan); err != nil {
			return fmt.Errorf("set up address %s: %w", cfg.Plan.Services, err)
		}
		return bind()
	})
}

func configureInner(plan report.Plan) error {
	inner, err := netlink.LinkByName(innerLinkName)
	if err != nil {
		return err
	}
	address := &net.IPNet{IP: plan.Services.AsSlice(), Mask: net.CIDRMask(plan.Subnet.Bits(), 32)}
	if err := netlink.AddrAdd(inner, &netlink.Addr{IPNet: address}); err != nil {
		return err
	}
	if err := netlink.LinkSetUp(inner); err != nil {
		return err
	}
	// The default route carries replies to clients outside the subnet, such as the host's other addresses.
	return netlink.RouteAdd(&netlink.Route{LinkIndex: inner.Attrs().Index, Gw: plan.Gateway.AsSlice()})
}

// inNewNamespace creates a network namespace and runs f on a thread inside it.
func inNewNamespace(f func(netns.NsHandle) error) error {
	result := make(chan error)
	go func() {
		// If the thread cannot switch back, it stays locked, so the runtime terminates it when the goroutine
		// exits.
		runtime.LockOSThread()
		result <- func() error {
			host, err := netns.Get()
			if err != nil {
				return err
			}
			defer host.Close()
			inner, err := netns.New()
			if err != nil {
				return fmt.Errorf("create a network namespace: %w", err)
			}
			defer inner.Close()
			err = f(inner)
			if err := netns.Set(host); err != nil {
				return fmt.Errorf("return to the host's network namespace: %w", err)
			}
			runtime.UnlockOSThread()
			return err
		}()
	}()
	return <-result
}

// watch returns an error when the veth is no longer attached to the bridge.
func (l *link) watch(ctx context.Context) error {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		veth, err := l.host.LinkByName(l.name)
		if isLinkNotFound(err) || (err == nil && veth.Attrs().MasterIndex != l.bridge.Index) {
			return report.Errorf(report.KindHost, "the services were disconnected from bridge %s", l.bridge.Name).
				WithRemedy("Run `upikit up` to restart the network and the services.")
		}
	}
}

func (l *link) close() { l.host.Close() }

func isLinkNotFound(err error) bool {
	_, gone := errors.AsType[netlink.LinkNotFoundError](err)
	return gone
}
