package plan

import "github.com/upikit/upikit/report"

func (b *builder) setExpose() {
	requested := b.Lab.Expose
	at := b.Lab.Locate("expose")
	switch {
	case !requested.Address.IsValid():
	case b.plan.ExternalServices:
		b.add(at.Errorf("Remove one of the two keys. With `services: external`, configure your own load balancer to listen on the LAN.",
			"`expose` cannot be used with `services: external`, because it exposes upikit's own services"))
	case !b.plan.NAT():
		b.add(at.Errorf("Remove `expose`, and connect directly to the address of the services.",
			"`expose` only applies to a cluster behind NAT, but this cluster is already on your network"))
	case b.plan.Subnet.Contains(requested.Address):
		b.add(b.Lab.Locate("expose.address").Errorf("Use the host's address on the LAN.",
			"%s is in the cluster's own subnet %s", requested.Address, b.plan.Subnet))
	default:
		b.plan.Expose = &report.Expose{Address: requested.Address, Ports: requested.Ports}
	}
}
