package control

import "github.com/upikit/upikit/report"

// BootstrapFile is the bootstrap node's role config, which contains the cluster's keys.
const BootstrapFile = "bootstrap.ign"

// These are the paths of the live system's boot files on the HTTP server (port 81).
const (
	KernelFile    = "boot/kernel"
	InitramfsFile = "boot/initramfs.img"
	RootfsFile    = "boot/rootfs.img"
)

// BootFiles lists the live system's boot files. They are large, so they are published with PublishLarge.
func BootFiles() []string { return []string{KernelFile, InitramfsFile, RootfsFile} }

// NodeFile returns the HTTP server's path for a node's Ignition config.
func NodeFile(node string) string { return "nodes/" + node + ".ign" }

// LiveFile returns the HTTP server's path for the Ignition config of a node's live system.
func LiveFile(node string) string { return "live/" + node + ".ign" }

// IPXEFile returns the HTTP server's path for an external node's iPXE script.
func IPXEFile(node string) string { return "ipxe/" + node + ".ipxe" }

// NodeFiles lists the HTTP server's paths for the files that belong to one node.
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
