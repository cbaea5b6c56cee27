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

// maxHostname is the maximum host name length that both Linux and a Kubernetes label allow.
const maxHostname = 63

// pool describes the nodes that have one role.
type pool struct {
	role report.Role
	// key is the pool's key in lab.yaml, and prefix is the start of its node names.
	key, prefix          string
	configured, defaults labconfig.Machine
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

// fillNames appends the lowest unused names with the prefix, until there are count names.
func fillNames(prefix string, names []string, count int) []string {
	for i := 0; len(names) < count; i++ {
		if name := fmt.Sprint(prefix, i); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// nodeIndex returns the number at the end of a node name, or 0 if there is none.
func nodeIndex(name string) int {
	n, _ := strconv.Atoi(strings.TrimLeftFunc(name, unicode.IsLetter))
	return n
}

// workerNames returns the names of count workers. Existing workers keep their names, even if the numbers have gaps. The
// highest numbers are removed first, and new workers fill the gaps.
func (b *builder) workerNames(prefix string, count int) []string {
	var names []string
	if b.Pinned != nil {
		for _, node := range b.Pinned.WithRole(report.RoleWorker) {
			if node.Name != b.WorkerToRemove {
				names = append(names, node.Name)
			}
		}
	}
	for _, node := range b.Leaving {
		names = append(names, node.Name)
	}
	names = fillNames(prefix, names[:min(count, len(names))], count)
	slices.SortFunc(names, func(a, b string) int { return nodeIndex(a) - nodeIndex(b) })
	return names
}

func (b *builder) addNodes(workers int) {
	unused := b.overrides()
	var names []string
	for _, p := range b.pools() {
		poolNames := []string{p.prefix}
		switch p.role {
		case report.RoleMaster:
			poolNames = fillNames(p.prefix, nil, b.controlPlaneSize())
		case report.RoleWorker:
			poolNames = b.workerNames(p.prefix, workers)
			// Allow entries in lab.yaml for removed workers. They apply again if the worker is added back.
			maps.DeleteFunc(unused, func(name string, _ labconfig.Node) bool {
				return b.Pinned != nil && name == fmt.Sprint(p.prefix, nodeIndex(name)) && !slices.Contains(poolNames, name)
			})
		}
		for _, name := range poolNames {
			b.plan.Nodes = append(b.plan.Nodes, b.newNode(name, p, unused[name]))
			delete(unused, name)
		}
		names = append(names, poolNames...)
	}
	for _, node := range b.Lab.Nodes {
		if _, ok := unused[node.Name]; ok {
			b.add(b.Lab.Locate("nodes."+node.Name).Errorf(unknownNodeRemedy(node.Name, names),
				"node %s does not exist; the cluster has %d control-plane nodes and %d workers, numbered from 0", yamldoc.Quote(node.Name), b.controlPlaneSize(), workers))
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

func (b *builder) newNode(name string, p pool, override labconfig.Node) report.Node {
	hostname := name + "." + b.plan.Domain
	if len(hostname) > maxHostname {
		hostname = name
	}
	node := report.Node{
		Name: name, Role: p.role, Hostname: hostname, Boot: cmp.Or(override.Boot, b.Lab.Boot, report.BootImage),
		Butane: slices.Concat(p.configured.Butane, override.Butane),
	}
	if override.External {
		node.External = true
		node.Device = cmp.Or(override.Device, "/dev/sda")
		node.Interface = override.Interface
		if !node.Installs() {
			node.Boot = report.BootLive
		}
		return node
	}
	if b.plan.Bridge != "" && override.Boot == "" && b.Lab.Boot == "" {
		// Booting from the image needs DHCP, and upikit runs no DHCP on a bridged network.
		node.Boot = report.BootLive
	}
	node.Host = b.Lab.Libvirt.URI
	node.ExtraDisksGiB = slices.Clone(override.ExtraDisksGiB)
	node.CPUs = cmp.Or(override.CPUs, p.configured.CPUs, p.defaults.CPUs)
	node.MemoryMiB = cmp.Or(override.MemoryMiB, p.configured.MemoryMiB, p.defaults.MemoryMiB)
	node.DiskGiB = cmp.Or(override.DiskGiB, p.configured.DiskGiB, p.defaults.DiskGiB)
	if node.Installs() {
		node.Device = "/dev/vda"
	}
	return node
}

// assignMACs sets the MAC address of each node. If lab.yaml sets none, the address is derived from the cluster name and
// the node name, so that it stays the same after a rebuild.
func (b *builder) assignMACs() {
	pinned := b.pinnedNodes()
	overrides := b.overrides()
	used := map[string]bool{}
	for _, node := range pinned {
		if overrides[node.Name].MAC == "" && !overrides[node.Name].External {
			used[node.MAC] = true
		}
	}
	for _, node := range b.Lab.Nodes {
		if node.MAC != "" && used[node.MAC] {
			b.add(b.Lab.Locate("nodes."+node.Name+".mac").Errorf("Use a different MAC address for each node.",
				"%s is already the MAC address of another node", node.MAC))
		}
		used[node.MAC] = true
	}
	for i := range b.plan.Nodes {
		node := &b.plan.Nodes[i]
		node.MAC = overrides[node.Name].MAC
		if node.External {
			continue
		}
		node.MAC = cmp.Or(node.MAC, pinned[node.Name].MAC)
		for sum := sha256.Sum256([]byte(b.plan.Cluster + "/" + node.Name)); node.MAC == ""; sum = sha256.Sum256(sum[:]) {
			if mac := fmt.Sprintf("52:54:00:%02x:%02x:%02x", sum[0], sum[1], sum[2]); !used[mac] {
				node.MAC = mac
				used[mac] = true
			}
		}
	}
}
