package plan

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/report"
)

// tenant is the services or a node: something that needs an address.
type tenant struct {
	name, field    string
	stated, pinned netip.Addr
	// customary is its usual place in a /24.
	customary int
	address   *netip.Addr
}

func (b *builder) tenants() []tenant {
	tenants := []tenant{{name: "the services", field: "network.services", stated: b.Lab.Network.Services, customary: 99, address: &b.plan.Services}}
	if b.Pinned != nil {
		tenants[0].pinned = b.Pinned.Services
	}
	overrides, pinned := b.overrides(), b.pinnedNodes()
	first := map[report.Role]int{report.RoleBootstrap: 10, report.RoleMaster: 100, report.RoleWorker: 200}
	for i := range b.plan.Nodes {
		node := &b.plan.Nodes[i]
		tenants = append(tenants, tenant{
			name: node.Name, field: "nodes." + node.Name + ".address", address: &node.Address,
			stated: overrides[node.Name].Address, pinned: pinned[node.Name].Address, customary: first[node.Role] + number(node.Name),
		})
	}
	return tenants
}

// assignAddresses serves pinned addresses, then stated ones, then customary ones. The rest pack from the bottom.
func (b *builder) assignAddresses(subnetAt yamldoc.Place) {
	subnet, tenants := b.plan.Subnet, b.tenants()
	// The network, the gateway and broadcast take three more.
	needed := len(tenants) + 3
	if fits := 32 - bits.Len(uint(needed-1)); subnet.Bits() > fits {
		remedy := fmt.Sprintf("Use a /%d or a larger network, or fewer nodes.", fits)
		if b.Pinned != nil {
			remedy += " A new subnet needs `upikit destroy` first."
		}
		b.add(subnetAt.Errorf(remedy, "%s is too small for %d nodes with bootstrap, the services and a gateway", subnet, len(b.plan.Nodes)))
		return
	}
	broadcast := offset(subnet, 1<<(32-subnet.Bits())-1)
	holders := map[netip.Addr]string{subnet.Addr(): "the network itself", b.plan.Gateway: "the gateway", broadcast: "broadcast"}
	give := func(t tenant, address netip.Addr) { *t.address, holders[address] = address, t.name }

	for _, t := range tenants {
		if t.pinned == b.plan.Gateway && t.address != &b.plan.Services {
			b.add(b.Lab.Locate("network.gateway").Errorf("Name the network's router.", "%s is already the address of %s", t.pinned, t.name))
		}
		if t.pinned.IsValid() {
			give(t, t.pinned)
		}
	}
	for _, t := range tenants {
		if !t.stated.IsValid() || t.stated == t.pinned {
			continue
		}
		// The gateway is the host, which can run the services itself.
		onHost := t.address == &b.plan.Services && t.stated == b.plan.Gateway
		switch at := b.Lab.Locate(t.field); {
		case t.pinned.IsValid():
			b.changed(at, t.name+" at", t.pinned, t.stated)
		case !subnet.Contains(t.stated):
			b.add(at.Errorf("Choose an address inside it, or set network.subnet.", "%s is outside the subnet %s", t.stated, subnet))
		case holders[t.stated] != "" && !onHost:
			b.add(at.Errorf("Choose another address.", "%s is already the address of %s", t.stated, holders[t.stated]))
		default:
			give(t, t.stated)
		}
	}
	for _, t := range tenants {
		if address := offset(subnet, t.customary); !t.address.IsValid() && t.customary < 255 && subnet.Contains(address) && holders[address] == "" {
			give(t, address)
		}
	}
	free := subnet.Addr()
	for _, t := range tenants {
		if !t.address.IsValid() {
			for holders[free] != "" {
				free = free.Next()
			}
			give(t, free)
		}
	}
	b.checkUpstreams()
}

func (b *builder) checkUpstreams() {
	for i, server := range b.plan.UpstreamDNS {
		if server == netip.AddrPortFrom(b.plan.Services, layout.PortDNS) {
			b.add(b.Lab.Locate(fmt.Sprintf("network.upstreamDNS[%d]", i)).Errorf("Name a resolver outside the cluster, or remove the key.",
				"%s is upikit's own DNS server, which would forward to itself", server.Addr()))
		}
	}
}

func offset(subnet netip.Prefix, n int) netip.Addr {
	address := subnet.Addr().As4()
	binary.BigEndian.PutUint32(address[:], binary.BigEndian.Uint32(address[:])+uint32(n))
	return netip.AddrFrom4(address)
}
