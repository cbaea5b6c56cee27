// Package labconfig reads lab.yaml, the optional file for what install-config.yaml cannot say.
package labconfig

import (
	"net/netip"
	"path/filepath"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// MaxNodes is the most control-plane nodes and workers that a cluster may have together.
const MaxNodes = 250

// Lab is a lab.yaml. A zero value means that the file does not say. Paths are absolute.
type Lab struct {
	// Path is the file as it was named, and Dir is where its relative paths start.
	Path, Dir           string
	Release, ReleaseURL string
	Installer           string
	// Image is a URL or a path.
	Image string
	// Boot is one of report's boot methods, for the nodes that state none.
	Boot           string
	LiveKernelArgs []string
	// ExternalServices is `services: external`.
	ExternalServices bool
	Libvirt          Libvirt
	Hosts            []Hypervisor
	Network          Network
	Host             Host
	Expose           Expose
	Manifests        []string
	// CSR is "auto" or "manual".
	CSR string
	// Autostart has the host start the cluster when it boots.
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
	// Nodes is in the file's order.
	Nodes []Node

	doc *yamldoc.Doc
}

// Libvirt says where the machines run. Its defaults are filled in.
type Libvirt struct {
	URI, Pool string
	Emulate   bool
}

// Network is the nodes' network.
type Network struct {
	// Bridge puts the nodes on a network that exists.
	Bridge      string
	Subnet      netip.Prefix
	Gateway     netip.Addr
	Services    netip.Addr
	UpstreamDNS []netip.AddrPort
	MTU         int
}

// Host says what upikit may change on the host.
type Host struct {
	// NoDNS is `dns: false`: the host's resolver is left alone.
	NoDNS bool
}

// Machine is what a pool and a single node can both be given.
type Machine struct {
	CPUs, MemoryMiB, DiskGiB int
	Butane                   []string
}

// Node overrides its pool for one node.
type Node struct {
	Name string
	Machine
	Address       netip.Addr
	ExtraDisksGiB []int
	Boot          string
	External      bool
	// Host is the name of one of the lab's hosts.
	Host string
	// MAC is in lower case, with colons.
	MAC               string
	Device, Interface string
}

// Default is the lab of a cluster that has no lab.yaml.
func Default() *Lab {
	return &Lab{Libvirt: Libvirt{URI: "qemu:///system", Pool: "default"}, CSR: "auto"}
}

// Load reads a file. Despite errors it returns what could be read, so that the
// plan can report in the same run: check the findings before using the Lab.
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

// Locate gives the place of a field such as "nodes.compute1.address", or else of the nearest field around it.
func (l *Lab) Locate(field string) yamldoc.Place {
	if l.doc == nil {
		return yamldoc.Place{Field: field}
	}
	return l.doc.Locate(field)
}
