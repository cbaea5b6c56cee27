package control

import "github.com/upikit/upikit/report"

// BootstrapFile is the bootstrap node's role config, which holds the cluster's keys.
const BootstrapFile = "bootstrap.ign"

// The live system's names on port 81.
const (
	KernelFile    = "boot/kernel"
	InitramfsFile = "boot/initramfs.img"
	RootfsFile    = "boot/rootfs.img"
)

// BootFiles lists those three. They are large, and published with PublishLarge.
func BootFiles() []string { return []string{KernelFile, InitramfsFile, RootfsFile} }

// NodeFile is the name on port 81 of a node's Ignition config.
func NodeFile(node string) string { return "nodes/" + node + ".ign" }

// LiveFile is the name on port 81 of the Ignition config of a node's live system.
func LiveFile(node string) string { return "live/" + node + ".ign" }

// IPXEFile is the name on port 81 of an external node's iPXE script.
func IPXEFile(node string) string { return "ipxe/" + node + ".ipxe" }

// NodeFiles lists the names on port 81 that are one node's own.
func NodeFiles(node report.Node) []string {
	names := []string{NodeFile(node.Name)}
	if node.Installs() {
		names = append(names, LiveFile(node.Name))
	}
	if node.External {
		names = append(names, IPXEFile(node.Name))
	}
	return names
}
