package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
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
		for _, node := range slices.Concat(b.Pinned.Nodes, b.Leaving) {
			byName[node.Name] = node
		}
	}
	return byName
}

// numbered gives the first count names of a stem that are not among names.
func numbered(stem string, names []string, count int) []string {
	for i := 0; len(names) < count; i++ {
		if name := fmt.Sprint(stem, i); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func number(name string) int {
	n, _ := strconv.Atoi(strings.TrimLeftFunc(name, unicode.IsLetter))
	return n
}

// workerNames keeps the workers that there are, gaps included. The highest go first, and new ones fill the gaps.
func (b *builder) workerNames(stem string, count int) []string {
	var names []string
	if b.Pinned != nil {
		for _, node := range b.Pinned.WithRole(report.RoleWorker) {
			if node.Name != b.Without {
				names = append(names, node.Name)
			}
		}
	}
	for _, node := range b.Leaving {
		names = append(names, node.Name)
	}
	names = numbered(stem, names[:min(count, len(names))], count)
	slices.SortFunc(names, func(a, b string) int { return number(a) - number(b) })
	return names
}

func (b *builder) makeNodes(workers int) {
	unused := b.overrides()
	var names []string
	for _, p := range b.pools() {
		own := []string{p.stem}
		switch p.role {
		case report.RoleMaster:
			own = numbered(p.stem, nil, b.controlPlane())
		case report.RoleWorker:
			own = b.workerNames(p.stem, workers)
			// What lab.yaml says of a worker that has been removed is kept for its return.
			maps.DeleteFunc(unused, func(name string, _ labconfig.Node) bool {
				return b.Pinned != nil && name == fmt.Sprint(p.stem, number(name)) && !slices.Contains(own, name)
			})
		}
		for _, name := range own {
			b.plan.Nodes = append(b.plan.Nodes, b.node(name, p, unused[name]))
			delete(unused, name)
		}
		names = append(names, own...)
	}
	for _, node := range b.Lab.Nodes {
		if _, ok := unused[node.Name]; ok {
			b.add(b.Lab.Locate("nodes."+node.Name).Errorf(unknownNodeRemedy(node.Name, names),
				"no node is named %s; the plan has %d control-plane nodes and %d workers, numbered from 0", yamldoc.Quote(node.Name), b.controlPlane(), workers))
		}
	}
}

// unknownNodeRemedy suggests the node that the user probably meant, or else lists the nodes.
func unknownNodeRemedy(name string, names []string) string {
	if nearest, ok := NearestNode(name, names); ok {
		return "Did you mean " + nearest + "? If not, remove the entry or increase the number of nodes."
	}
	const maxListed = 12
	if len(names) > maxListed {
		names = slices.Concat(names[:maxListed-1], []string{"...", names[len(names)-1]})
	}
	return "Correct the name, remove the entry, or increase the number of nodes. The nodes are: " + strings.Join(names, ", ") + "."
}

func (b *builder) node(name string, p pool, own labconfig.Node) report.Node {
	hostname := name + "." + b.plan.Domain
	if len(hostname) > maxHostname {
		hostname = name
	}
	node := report.Node{
		Name: name, Role: p.role, Hostname: hostname, Boot: cmp.Or(own.Boot, b.Lab.Boot, report.BootImage),
		Butane: slices.Concat(p.stated.Butane, own.Butane),
	}
	if own.External {
		node.External, node.Device, node.Interface = true, cmp.Or(own.Device, "/dev/sda"), own.Interface
		if !node.Installs() {
			node.Boot = report.BootLive
		}
		return node
	}
	if b.plan.Bridge != "" && own.Boot == "" && b.Lab.Boot == "" {
		// A node that boots from the image would need DHCP, and the LAN's is left alone.
		node.Boot = report.BootLive
	}
	node.Host, node.ExtraDisksGiB = b.Lab.Libvirt.URI, slices.Clone(own.ExtraDisksGiB)
	node.CPUs = cmp.Or(own.CPUs, p.stated.CPUs, p.defaults.CPUs)
	node.MemoryMiB = cmp.Or(own.MemoryMiB, p.stated.MemoryMiB, p.defaults.MemoryMiB)
	node.DiskGiB = cmp.Or(own.DiskGiB, p.stated.DiskGiB, p.defaults.DiskGiB)
	if node.Installs() {
		node.Device = "/dev/vda"
	}
	return node
}

// assignMACs derives each MAC that is not stated from the names of cluster and node, so that a rebuild keeps it.
func (b *builder) assignMACs() {
	pinned, stated := b.pinnedNodes(), b.overrides()
	used := map[string]bool{}
	for _, node := range pinned {
		if stated[node.Name].MAC == "" && !stated[node.Name].External {
			used[node.MAC] = true
		}
	}
	for _, node := range b.Lab.Nodes {
		if node.MAC != "" && used[node.MAC] {
			b.add(b.Lab.Locate("nodes."+node.Name+".mac").Errorf("Give each node its own.", "%s is already the MAC of another node", node.MAC))
		}
		used[node.MAC] = true
	}
	for i := range b.plan.Nodes {
		node := &b.plan.Nodes[i]
		if node.MAC = stated[node.Name].MAC; node.External {
			continue
		}
		node.MAC = cmp.Or(node.MAC, pinned[node.Name].MAC)
		for sum := sha256.Sum256([]byte(b.plan.Cluster + "/" + node.Name)); node.MAC == ""; sum = sha256.Sum256(sum[:]) {
			if mac := fmt.Sprintf("52:54:00:%02x:%02x:%02x", sum[0], sum[1], sum[2]); !used[mac] {
				node.MAC, used[mac] = mac, true
			}
		}
	}
}
