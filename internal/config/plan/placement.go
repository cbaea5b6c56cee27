package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

// place gives each machine its hypervisor. A node stays where it is, else goes where lab.yaml says. The rest go where
// most memory is free, but that the control plane keeps apart.
func (b *builder) place() {
	free := map[string]int{}
	for _, host := range b.Lab.Hosts {
		b.plan.Hosts, free[host.URI] = append(b.plan.Hosts, report.Host(host)), b.Free[host.URI]
	}
	masters := map[string]int{}
	put := func(node *report.Node, uri string) {
		// The bootstrap node is gone before the workers start, so it takes nothing from them.
		if node.Host = uri; node.Role != report.RoleBootstrap {
			free[uri] -= node.MemoryMiB
		}
		if node.Role == report.RoleMaster {
			masters[uri]++
		}
	}
	var open []*report.Node
	pinned, stated := b.pinnedNodes(), b.overrides()
	for i := range b.plan.Nodes {
		node := &b.plan.Nodes[i]
		if node.External {
			continue
		}
		if uri := b.fixedHost(*node, pinned[node.Name].Host, stated[node.Name].Host); uri != "" {
			put(node, uri)
		} else {
			open = append(open, node)
		}
	}
	order := map[report.Role]int{report.RoleMaster: 0, report.RoleBootstrap: 1, report.RoleWorker: 2}
	slices.SortStableFunc(open, func(a, b *report.Node) int { return order[a.Role] - order[b.Role] })
	for _, node := range open {
		taken := maps.Clone(masters)
		if node.Role != report.RoleMaster {
			clear(taken)
		}
		put(node, slices.MinFunc(b.plan.Hosts, func(x, y report.Host) int { return cmp.Or(taken[x.URI]-taken[y.URI], free[y.URI]-free[x.URI]) }).URI)
	}
	b.checkNetworkReaches()
}

// fixedHost is "" for a node that may go anywhere.
func (b *builder) fixedHost(node report.Node, pinned, stated string) string {
	hosts, at := b.plan.Hosts, b.Lab.Locate("nodes."+node.Name+".host")
	if len(hosts) == 0 && stated == "" {
		// Without `hosts`, a change of libvirt.uri is the caller's to refuse.
		hosts = []report.Host{{URI: node.Host}}
		if b.Pinned == nil || len(b.Pinned.Hosts) == 0 {
			return node.Host
		}
	}
	asked := slices.IndexFunc(hosts, func(h report.Host) bool { return stated != "" && h.Name == stated })
	settled := !b.Unbooted && node.Role != report.RoleBootstrap || b.HasDisk != nil && b.HasDisk(node.Name)
	listed := slices.ContainsFunc(hosts, func(h report.Host) bool { return h.URI == pinned })
	switch {
	case stated != "" && asked < 0:
		b.add(at.Errorf("Name one of `hosts`.", "there is no host named %s", yamldoc.Quote(stated)))
		return node.Host
	case pinned != "" && settled && (!listed || asked >= 0 && hosts[asked].URI != pinned):
		b.add(at.Errorf("Put that back. To move a worker, remove it and add it again; `upikit rebuild` moves any node.", "%s is on %s, and cannot move", node.Name, b.Pinned.HostName(pinned)))
		return pinned
	case asked >= 0:
		return hosts[asked].URI
	case listed:
		return pinned
	case len(b.plan.Hosts) == 0:
		return node.Host
	}
	return ""
}

func (b *builder) checkNetworkReaches() {
	if b.plan.Bridge == "" && (b.plan.Spread() || len(b.plan.Hosts) > 0) {
		b.add(b.Lab.Locate("hosts").Errorf("Set network.bridge, with the LAN's subnet and gateway.", "a NAT network is on this host alone, so other hypervisors need a bridge"))
	}
	if i := slices.IndexFunc(b.plan.Nodes, func(n report.Node) bool { return !n.Installs() }); i >= 0 && b.plan.Bridge != "" {
		b.add(b.Lab.Locate("boot").Errorf("Write `boot: live`, or remove the key.", "%s would boot from the image, which needs DHCP, and a bridge leaves the LAN's alone", b.plan.Nodes[i].Name))
	}
}
