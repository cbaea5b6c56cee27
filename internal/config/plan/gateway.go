package plan

// chooseGateway settles what differs where upikit makes no network: the subnet is one that
// exists, and its router may be anywhere in it. It reports false if addresses cannot be given out.
func (b *builder) chooseGateway() bool {
	subnet, gateway, at := b.plan.Subnet, b.Lab.Network.Gateway, b.Lab.Locate("network.gateway")
	stated := b.Lab.Network.Subnet.IsValid() || len(b.Install.MachineNetworks) > 0
	switch {
	case !b.plan.NAT() && !stated && (b.Pinned == nil || b.Pinned.NAT()):
		b.add(b.Lab.Locate("network.subnet").Errorf("Set network.subnet in lab.yaml to the network that the machines are on.",
			"with a bridge, or where every node is external, upikit makes no network and cannot choose the subnet"))
	case !gateway.IsValid(), gateway == b.plan.Gateway:
		return true
	case b.plan.NAT():
		b.add(at.Errorf("Remove the key. It is for clusters on a bridge, and those whose nodes are all external.", "upikit makes this cluster's network, whose gateway is %s", b.plan.Gateway))
	case !subnet.Contains(gateway) || gateway == subnet.Addr() || !subnet.Contains(gateway.Next()):
		b.add(at.Errorf("Name the network's router.", "%s is not a host's address in the subnet %s", gateway, subnet))
	default:
		b.plan.Gateway = gateway
		return true
	}
	return false
}
