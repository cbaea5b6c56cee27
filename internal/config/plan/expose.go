package plan

import "github.com/upikit/upikit/report"

func (b *builder) expose() {
	asked, at := b.Lab.Expose, b.Lab.Locate("expose")
	switch {
	case !asked.Address.IsValid():
	case b.plan.ExternalServices:
		b.add(at.Errorf("Remove one of the two, and have your own balancer listen on the LAN.", "`expose` offers upikit's services, which `services: external` turns off"))
	case !b.plan.NAT():
		b.add(at.Errorf("Remove it, and use the services' own address.", "`expose` is for a cluster behind NAT, and this one is on a network of yours already"))
	case b.plan.Subnet.Contains(asked.Address):
		b.add(b.Lab.Locate("expose.address").Errorf("Give the host's address on the LAN.", "%s is in the cluster's own subnet %s", asked.Address, b.plan.Subnet))
	default:
		b.plan.Expose = &report.Expose{Address: asked.Address, Ports: asked.Ports}
	}
}
