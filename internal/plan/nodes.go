package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/upikit/upikit/internal/labconfig"
	"github.com/upikit/upikit/internal/yamldoc"
	"github.com/upikit/upikit/report"
)

// maxHostname is the longest that Linux and a Kubernetes label both allow.
const maxHostname = 63

// pool is the nodes of one role.
type pool struct {
	role report.Role
	// key is the pool's in lab.yaml, and stem starts its nodes' names.
	key, stem        string
	stated, defaults labconfig.Machine
}

func (b *builder) pools() []pool {
	large := labconfig.Machine{CPUs: 4, MemoryMiB: 16 << 10, DiskGiB: 120}
	small := labconfig.Machine{CPUs: 2, MemoryMiB: 8 << 10, DiskGiB: 120}
	return []pool{
		{report.RoleBootstrap, "bootstrap", "bootstrap", b.Lab.Bootstrap, large},
		{report.RoleMaster, "controlPlane", "control", b.Lab.ControlPlane, large},
		{report.RoleWorker, "workers", "compute", b.Lab.Workers, small},
	}
}

func (b *builder) overrides() map[string]labconfig.Node {
	byName := map[string]labconfig.Node{}
	for _, node := range b.Lab.Nodes {
		byName[node.Name] = node
	}
	return byName
}

func (b *builder) pinnedNodes() map[string]report.Node {
	byName := map[string]report.Node{}
	if b.Pinned != nil {
		for _, node := range b.Pinned.Nodes {
			byName[node.Name] = node
		}
	}
	return byName
}

func (b *builder) makeNodes(workers int) {
	counts := map[report.Role]int{report.RoleBootstrap: 1, report.RoleMaster: b.controlPlane(), report.RoleWorker: workers}
	unused := b.overrides()
	var names []string
	for _, p := range b.pools() {
		for i := range counts[p.role] {
			name := p.stem
			if p.role != report.RoleBootstrap {
				name = fmt.Sprint(p.stem, i)
			}
			b.plan.Nodes = append(b.plan.Nodes, b.node(name, p, unused[name]))
			names = append(names, name)
			delete(unused, name)
		}
	}
	for _, node := range b.Lab.Nodes {
		if _, ok := unused[node.Name]; ok {
			nearest, _ := yamldoc.Nearest(node.Name, names)
			b.add(b.Lab.Locate("nodes."+node.Name).Errorf("Did you mean "+nearest+"? Otherwise remove the entry, or ask for more nodes.",
				"no node is named %s; the plan has %d control-plane nodes and %d workers, numbered from 0", yamldoc.Quote(node.Name), b.controlPlane(), workers))
		}
	}
}

func (b *builder) node(name string, p pool, own labconfig.Node) report.Node {
	hostname := name + "." + b.plan.Domain
	if len(hostname) > maxHostname {
		hostname = name
	}
	return report.Node{
		Name: name, Role: p.role, Hostname: hostname, Boot: "image", Host: b.Lab.Libvirt.URI,
		CPUs:          cmp.Or(own.CPUs, p.stated.CPUs, p.defaults.CPUs),
		MemoryMiB:     cmp.Or(own.MemoryMiB, p.stated.MemoryMiB, p.defaults.MemoryMiB),
		DiskGiB:       cmp.Or(own.DiskGiB, p.stated.DiskGiB, p.defaults.DiskGiB),
		ExtraDisksGiB: slices.Clone(own.ExtraDisksGiB),
		Butane:        slices.Concat(p.stated.Butane, own.Butane),
	}
}

// assignMACs derives each MAC from the names of cluster and node, so that a rebuild keeps it.
func (b *builder) assignMACs() {
	pinned := b.pinnedNodes()
	used := map[string]bool{}
	for _, node := range pinned {
		used[node.MAC] = true
	}
	for i := range b.plan.Nodes {
		node := &b.plan.Nodes[i]
		node.MAC = pinned[node.Name].MAC
		for sum := sha256.Sum256([]byte(b.plan.Cluster + "/" + node.Name)); node.MAC == ""; sum = sha256.Sum256(sum[:]) {
			if mac := fmt.Sprintf("52:54:00:%02x:%02x:%02x", sum[0], sum[1], sum[2]); !used[mac] {
				node.MAC, used[mac] = mac, true
			}
		}
	}
}
