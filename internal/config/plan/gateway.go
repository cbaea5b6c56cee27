package plan

const gatewayRemedy = "Set network.gateway to the address of the network's router."

// chooseGateway checks the subnet and sets the gateway when upikit does not create the network. The subnet must then be
// an existing one, and its router can have any address in it. It reports false if addresses cannot be assigned.
func (b *builder) chooseGateway() bool {
	subnet := b.plan.Subnet
	gateway := b.Lab.Network.Gateway
	at := b.Lab.Locate("network.gateway")
	subnetIsSet := b.Lab.Network.Subnet.IsValid() || len(b.Install.MachineNetworks) > 0
	switch {
	case !b.plan.NAT() && !subnetIsSet && (b.Pinned == nil || b.Pinned.NAT()):
		b.add(b.Lab.Locate("network.subnet").Errorf("Set network.subnet in lab.yaml to the network that the machines are on.",
			"cannot choose the subnet: upikit does not create a network when a bridge is used or all nodes are external"))
	case !gateway.IsValid(), gateway == b.plan.Gateway:
		return true
	case b.plan.NAT():
		b.add(at.Errorf("Remove the key. It only applies when a bridge is used or all nodes are external.",
			"cannot set the gateway: upikit creates this cluster's network, and its gateway is %s", b.plan.Gateway))
	case !subnet.Contains(gateway) || gateway == subnet.Addr() || !subnet.Contains(gateway.Next()):
		b.add(at.Errorf(gatewayRemedy, "%s is not a valid host address in the subnet %s", gateway, subnet))
	default:
		b.plan.Gateway = gateway
		return true
	}
	return false
}
