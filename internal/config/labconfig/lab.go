// Package labconfig reads lab.yaml, the optional file for settings that are not part of install-config.yaml.
package labconfig

import (
	"net/netip"
	"path/filepath"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// MaxNodes is the maximum total number of control-plane nodes and workers in a cluster.
const MaxNodes = 250

// Lab is a parsed lab.yaml. A zero value means that the file does not set the key. Paths are absolute.
type Lab struct {
	// Path is the path as the user specified it, and Dir is the base directory for relative paths in the file.
	Path, Dir           string
	Release, ReleaseURL string
	Installer           string
	Signatures          Signatures
	// Image is a URL or a path.
	Image string
	// Boot is the boot method for nodes that do not set their own. The methods are defined in package report.
	Boot           string
	LiveKernelArgs []string
	// Lean is `profile: lean`.
	Lean bool
	// NTP lists the names and addresses of time servers.
	NTP []string
	// ExternalServices is `services: external`.
	ExternalServices bool
	Libvirt          Libvirt
	Hosts            []Hypervisor
	Network          Network
	// Networks is in the file's order.
	Networks  []FurtherNetwork
	Host      Host
	DNS       DNS
	Expose    Expose
	Manifests []string
	// CSR is "auto" or "manual".
	CSR string
	// Autostart starts the cluster when the host boots.
	Autostart bool
	// Cache turns the image cache on.
	Cache         bool
	CacheLimitGiB int
	Addons        Addons
	Hooks         []Hook
	// AcceptWarnings lists the warnings that the user does not want to see again.
	AcceptWarnings warning.Accepted

	Bootstrap, ControlPlane, Workers Machine
	WorkerCount                      *int
	Schedulable                      *bool
	// Pools and Nodes are in the file's order.
	Pools []Pool
	Nodes []Node

	doc *yamldoc.Doc
}

// Libvirt describes where the VMs run. Its defaults are filled in.
type Libvirt struct {
	URI, Pool string
	Emulate   bool
}

// Network is the nodes' network.
type Network struct {
	// Bridge connects the nodes to an existing network.
	Bridge      string
	Subnet      netip.Prefix
	Gateway     netip.Addr
	Services    netip.Addr
	UpstreamDNS []netip.AddrPort
	MTU         int
}

// Host controls what upikit may change on the host.
type Host struct {
	// NoDNS is `dns: false`: upikit does not change the host's resolver.
	NoDNS bool
}

// Machine contains the settings that both a pool and a single node can have.
type Machine struct {
	CPUs, MemoryMiB, DiskGiB int
	Butane                   []string
	Labels                   map[string]string
	Taints                   []report.Taint
	Hardware
}

// Node overrides the pool's settings for one node.
type Node struct {
	Name string
	Machine
	// Hostname is a short or a full name, in lower case.
	Hostname string
	Address  netip.Addr
	Boot     string
	External bool
	// Host is the name of one of the lab's hosts.
	Host string
	// MAC is in lower case, with colons.
	MAC               string
	Device, Interface string
}

// Default returns the settings of a cluster that has no lab.yaml.
func Default() *Lab {
	return &Lab{Libvirt: Libvirt{URI: "qemu:///system", Pool: "default"}, CSR: "auto"}
}

// Load reads a lab.yaml. After errors it still returns what could be read, so that errors in the plan can be reported
// in the same run. Check the findings before you use the Lab.
func Load(path string) (*Lab, []report.Finding) {
	return fromDoc(filepath.Dir(path), path, yamldoc.Load(path))
}

// Parse is Load for data already read. Relative paths in it start from dir.
func Parse(dir, path string, data []byte) (*Lab, []report.Finding) {
	return fromDoc(dir, path, yamldoc.ParseIn(dir, path, data))
}

func fromDoc(dir, path string, doc *yamldoc.Doc) (*Lab, []report.Finding) {
	lab := Default()
	lab.Path = path
	lab.Dir, _ = filepath.Abs(dir) // This fails only without a working directory, and then no relative path works.
	lab.doc = doc
	if root, ok := lab.doc.Root(); ok {
		lab.read(root)
	}
	return lab, lab.doc.Findings()
}

// Locate returns the position of a field such as "nodes.compute1.address", or of its nearest parent if it is absent.
func (l *Lab) Locate(field string) yamldoc.Place {
	if l.doc == nil {
		return yamldoc.Place{Field: field}
	}
	return l.doc.Locate(field)
}
