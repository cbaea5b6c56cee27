package report

import "net/netip"

// Role is what a node does. The values are also the names of the installer's three Ignition files.
type Role string

// The roles.
const (
	RoleBootstrap Role = "bootstrap"
	RoleMaster    Role = "master"
	RoleWorker    Role = "worker"
)

// The ways in which a node gets its operating system.
const (
	// BootImage boots the node from a prebuilt disk image, with an address from DHCP.
	BootImage = "image"
	// BootLive installs the node from a live system, with a static address.
	BootLive = "live"
	// BootManual starts the live system, and leaves the install to a person.
	BootManual = "manual"
)

// Node is one planned machine.
type Node struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Hostname is also the name of the Kubernetes Node.
	Hostname      string     `json:"hostname"`
	Address       netip.Addr `json:"address"`
	MAC           string     `json:"mac"`
	CPUs          int        `json:"cpus"`
	MemoryMiB     int        `json:"memoryMiB"`
	DiskGiB       int        `json:"diskGiB"`
	ExtraDisksGiB []int      `json:"extraDisksGiB,omitempty"`
	// Boot is how the node gets its operating system: BootImage, BootLive or BootManual.
	Boot string `json:"boot"`
	// Host is the libvirt URI of the hypervisor that runs the node, or "" for an external one.
	Host string `json:"host"`
	// External marks a machine that upikit does not create. It has no sizes, and has a MAC only if lab.yaml sets one.
	External bool `json:"external,omitempty"`
	// Device is the disk that a live system installs onto.
	Device string `json:"device,omitempty"`
	// Interface names an external machine's network interface, if lab.yaml sets one.
	Interface string `json:"interface,omitempty"`
	// Butane lists the node's Butane files: its role's, then its own.
	Butane []string `json:"butane,omitempty"`
}

// Installs reports whether the node is installed from a live system.
func (n Node) Installs() bool { return n.Boot == BootLive || n.Boot == BootManual }
