package report

import (
	"net/netip"
	"net/url"
	"slices"
)

// Plan is the cluster that the input files describe, with every default filled in.
type Plan struct {
	Cluster string `json:"cluster"`
	// Domain is the cluster's name and its base domain, joined by a dot.
	Domain  string       `json:"domain"`
	Subnet  netip.Prefix `json:"subnet"`
	Gateway netip.Addr   `json:"gateway"`
	// Services is the address of DNS, the balancer and the Ignition server, and so of api, api-int and *.apps.
	Services netip.Addr `json:"services"`
	// Bridge is set where the machines join a network that exists, through a bridge of this name on each hypervisor.
	Bridge string `json:"bridge,omitempty"`
	// Hosts lists the hypervisors, where lab.yaml names any.
	Hosts []Host `json:"hosts,omitempty"`
	// MTU is 0 where libvirt's default applies.
	MTU int `json:"mtu,omitempty"`
	// UpstreamDNS is empty where the host's own resolver is followed.
	UpstreamDNS []netip.AddrPort `json:"upstreamDNS,omitempty"`
	// SubnetSource and WorkersSource say where the subnet and the number of workers came from.
	SubnetSource  string `json:"subnetSource"`
	WorkersSource string `json:"workersSource"`
	// WorkersOverride is set where a flag or a command chose the number of workers, in place of the files.
	WorkersOverride *WorkersOverride `json:"workersOverride,omitempty"`
	// Schedulable says whether the control plane also runs workloads.
	Schedulable bool `json:"schedulable"`
	// ExternalServices is set where someone else runs DNS, the balancer and the web server.
	ExternalServices bool `json:"externalServices,omitempty"`
	// LiveKernelArgs are added to those of every live system.
	LiveKernelArgs []string `json:"liveKernelArgs,omitempty"`
	// Expose is nil where the cluster is not offered to the LAN.
	Expose *Expose `json:"expose,omitempty"`
	// Nodes lists bootstrap, then the control plane, then the workers.
	Nodes []Node `json:"nodes"`
}

// WorkersOverride lasts until the files give another number than they did.
type WorkersOverride struct {
	// InFiles is the number that the files gave, or nil if they gave none.
	InFiles *int `json:"inFiles,omitempty"`
}

// Expose is the part of a NAT cluster's services that is also offered on one of the host's addresses.
type Expose struct {
	Address netip.Addr `json:"address"`
	// Ports is in rising order.
	Ports []int `json:"ports"`
}

// Host is a hypervisor.
type Host struct {
	Name string `json:"name"`
	URI  string `json:"uri"`
}

// Remote says whether a libvirt URI, such as a [Node]'s Host, leads to another machine.
func Remote(uri string) bool {
	parsed, err := url.Parse(uri)
	return err == nil && parsed.Host != "" && parsed.Path != ""
}

// HostName is the name that lab.yaml gives a URI, or else the URI.
func (p Plan) HostName(uri string) string {
	if i := slices.IndexFunc(p.Hosts, func(h Host) bool { return h.URI == uri }); i >= 0 {
		return p.Hosts[i].Name
	}
	return uri
}

// Spread says whether any node runs on another machine's libvirt.
func (p Plan) Spread() bool {
	return slices.ContainsFunc(p.Nodes, func(n Node) bool { return Remote(n.Host) })
}

// NAT says whether upikit makes the network.
func (p Plan) NAT() bool { return p.Bridge == "" && p.Virtual() }

// Virtual says whether upikit makes any machine.
func (p Plan) Virtual() bool {
	return len(p.Nodes) == 0 || slices.ContainsFunc(p.Nodes, func(n Node) bool { return !n.External })
}

// NeedsLive says whether any node is installed from a live system.
func (p Plan) NeedsLive() bool { return slices.ContainsFunc(p.Nodes, Node.Installs) }

// NeedsImage says whether any node boots from the disk image.
func (p Plan) NeedsImage() bool {
	return slices.ContainsFunc(p.Nodes, func(n Node) bool { return !n.Installs() })
}

// WithRole returns the nodes that have one of the roles, in the plan's order.
func (p Plan) WithRole(roles ...Role) []Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n Node) bool { return !slices.Contains(roles, n.Role) })
}

// Node finds a node by its name.
func (p Plan) Node(name string) (Node, bool) {
	i := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.Name == name })
	if i < 0 {
		return Node{}, false
	}
	return p.Nodes[i], true
}

// Members returns the nodes that join the cluster: all but bootstrap.
func (p Plan) Members() []Node { return p.WithRole(RoleMaster, RoleWorker) }

// Hostnames returns the names of the members' Kubernetes Nodes.
func (p Plan) Hostnames() []string {
	var names []string
	for _, node := range p.Members() {
		names = append(names, node.Hostname)
	}
	return names
}

// PeakMemoryMiB is the most that the nodes hold at one time. Workers start once bootstrap is gone.
func (p Plan) PeakMemoryMiB() int {
	total := map[Role]int{}
	for _, node := range p.Nodes {
		total[node.Role] += node.MemoryMiB
	}
	return total[RoleMaster] + max(total[RoleBootstrap], total[RoleWorker])
}
