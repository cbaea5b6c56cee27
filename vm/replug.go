package vm

import (
	"context"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"github.com/vishvananda/netlink"
)

// A network that is restarted gets a new bridge, and libvirt does not reconnect running domains to it.

// UnpluggedDomains lists the running domains that have lost their connection to the owner's network. It always returns
// none for a remote host.
func (h *Hypervisor) UnpluggedDomains(ctx context.Context, network string, owner Owner) ([]string, error) {
	return call(ctx, h, fmt.Sprintf("check the domains on network %q", network), func(s *session) ([]string, error) {
		_, taps, err := s.unpluggedTaps(network, owner)
		var names []string
		for _, tap := range taps {
			names = append(names, tap.domain)
		}
		return names, err
	})
}

// ReplugDomains reconnects the domains that UnpluggedDomains lists. The guests do not notice it. It requires root.
func (h *Hypervisor) ReplugDomains(ctx context.Context, network string, owner Owner) error {
	return h.do(ctx, fmt.Sprintf("reconnect the domains to network %q", network), func(s *session) error {
		bridge, taps, err := s.unpluggedTaps(network, owner)
		for _, tap := range taps {
			if err := netlink.LinkSetMaster(tap.link, bridge); err != nil {
				return fmt.Errorf("%s: %w", tap.domain, err)
			}
		}
		return err
	})
}

// tap is the host's end of a domain's interface.
type tap struct {
	domain string
	link   netlink.Link
}

func (s *session) unpluggedTaps(network string, owner Owner) (bridge netlink.Link, taps []tap, err error) {
	n, err := s.findOwnedNetwork(network, owner)
	if n == nil || !n.active || n.def.Bridge == nil || !s.local {
		return nil, nil, err
	}
	bridge, err = netlink.LinkByName(n.def.Bridge.Name)
	if err != nil {
		return nil, nil, fmt.Errorf("find the bridge %s: %w", n.def.Bridge.Name, err)
	}
	domains, _, err := s.ConnectListAllDomains(1, libvirt.ConnectListDomainsActive)
	if err != nil {
		return nil, nil, err
	}
	for _, domain := range domains {
		devices, err := s.deviceElements(domain, 0)
		if err := ignoreCodes(err, libvirt.ErrNoDomain); err != nil {
			return nil, nil, err
		}
		for _, device := range devices {
			if device.Source.Network != network {
				continue
			}
			// A domain that is starting or stopping may have no tap.
			link, err := netlink.LinkByName(device.Target.Dev)
			if err == nil && link.Attrs().MasterIndex == 0 {
				taps = append(taps, tap{domain.Name, link})
			}
		}
	}
	return bridge, taps, nil
}
