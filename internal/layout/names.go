package layout

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// BootstrapNode is the name of the bootstrap node.
const BootstrapNode = "bootstrap"

// Names builds the names of one cluster's objects. The names are stored in libvirt and in the state file, so they must
// never change.
type Names struct{ Cluster, ID string }

// Network returns the name of the cluster's libvirt network.
func (n Names) Network() string { return "upikit-" + n.Cluster }

// Bridge returns the name of the network's bridge. It uses the id to stay within the Linux limit of 15 characters.
func (n Names) Bridge() string { return "upk" + n.ID }

// FurtherNetwork returns the libvirt name of one of the networks under `networks` in lab.yaml. A cluster's name has no
// underscore, so the result is never the name of another cluster's network.
func (n Names) FurtherNetwork(name string) string { return n.Network() + "_" + name }

// ParseFurtherNetwork reverses FurtherNetwork. It returns false for any other libvirt name.
func (n Names) ParseFurtherNetwork(libvirtName string) (string, bool) {
	name, ours := strings.CutPrefix(libvirtName, n.FurtherNetwork(""))
	return name, ours && name != ""
}

// IsNetwork reports whether a libvirt network has the name of one of the cluster's networks.
func (n Names) IsNetwork(libvirtName string) bool {
	_, further := n.ParseFurtherNetwork(libvirtName)
	return further || libvirtName == n.Network()
}

// FurtherBridge returns the name of a further network's bridge.
func (n Names) FurtherBridge(name string) string { return n.Bridge() + shortDigest(name)[:4] }

// Domain returns the name of a node's libvirt domain.
func (n Names) Domain(node string) string { return n.Cluster + "-" + node }

// MergeDomain returns the name of the temporary domain in which the layers of a stopped node are merged.
func (n Names) MergeDomain() string { return n.VolumePrefix() + "merge" }

// VolumePrefix returns the name prefix of the cluster's volumes. It identifies them, because volumes cannot have
// metadata.
func (n Names) VolumePrefix() string { return n.Cluster + "-" + n.ID + "-" }

// NodePrefix returns the name prefix of a node's volumes. The final dot distinguishes compute1 from compute10.
func (n Names) NodePrefix(node string) string { return n.VolumePrefix() + node + "." }

// Disk returns the name of one of a node's disks, counted from 0. It is also the name of the disk's first layer.
func (n Names) Disk(node string, index int) string {
	if index == 0 {
		return n.NodePrefix(node) + "qcow2"
	}
	return fmt.Sprintf("%sdisk%d.qcow2", n.NodePrefix(node), index)
}

// Layer returns the name of the volume that contains one layer of a disk.
func Layer(disk string, number int) string {
	if number == 0 {
		return disk
	}
	return fmt.Sprintf("%s.layer%d.qcow2", strings.TrimSuffix(disk, ".qcow2"), number)
}

// Config returns the name of the volume with a node's Ignition config.
func (n Names) Config(node string) string { return n.NodePrefix(node) + "ign" }

// Kernel returns the name of the volume with the kernel of a node's live system.
func (n Names) Kernel(node string) string { return n.NodePrefix(node) + "kernel" }

// Initramfs returns the name of the volume with the initramfs of a node's live system.
func (n Names) Initramfs(node string) string { return n.NodePrefix(node) + "initramfs.img" }

// LiveConfig returns the name of the volume with the Ignition config of a node's live system.
func (n Names) LiveConfig(node string) string { return n.NodePrefix(node) + "live.ign" }

// LiveISO returns the name of the volume with the ISO image of a node's live system.
func (n Names) LiveISO(node string) string { return n.NodePrefix(node) + "live.iso" }

// NVRAM returns the name of the volume with a node's UEFI variables.
func (n Names) NVRAM(node string) string { return n.NodePrefix(node) + "nvram" }

// TPM returns the name for the state of a node's TPM. Only the copies of that state are volumes.
func (n Names) TPM(node string) string { return n.NodePrefix(node) + "tpm" }

// FirmwareCopy returns the name of the volume that contains an NVRAM or a TPM state as it was when a layer began.
func FirmwareCopy(name string, layer int) string {
	extension := path.Ext(name)
	return fmt.Sprintf("%s.layer%d%s", strings.TrimSuffix(name, extension), layer, extension)
}

// Memory returns the name of the volume with a node's memory, as it was saved before a layer began.
func (n Names) Memory(node string, layer int) string {
	return fmt.Sprintf("%slayer%d.memory", n.NodePrefix(node), layer)
}

// MergeMarker returns the name of a small volume that records that the layer upper was copied into the layer lower.
func (n Names) MergeMarker(node, lower, upper string) string {
	return n.MergeMarkerPrefix(node, lower) + shortDigest(upper)
}

// MergeMarkerPrefix returns the name prefix of the markers of all merges into the layer lower.
func (n Names) MergeMarkerPrefix(node, lower string) string {
	return n.NodePrefix(node) + "merged-" + shortDigest(lower) + "-"
}

func shortDigest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:4])
}

// StudentBase returns the name of the base volume that a student creates. Unlike upikit's shared base volumes, it is
// deleted with the cluster.
func (n Names) StudentBase() string { return n.VolumePrefix() + "base.qcow2" }

// Volume is the parsed name of a node's volume.
type Volume struct {
	Node string
	// IsDisk is set for a layer of a disk. Only then does Disk apply. Layer also applies to a firmware copy and to
	// saved memory.
	IsDisk      bool
	Disk, Layer int
	IsMarker    bool
	IsMemory    bool
}

var nodeVolume = regexp.MustCompile(`^([a-z]+\d*|[a-z][a-z0-9-]*[a-z]\d+)\.(?:(?:disk(\d{1,3})\.)?(?:layer(\d{1,9})\.)?(qcow2|nvram|tpm|memory)` +
	`|(merged)-[0-9a-f]{8}-[0-9a-f]{8}|ign|kernel|initramfs\.img|live\.ign|live\.iso)$`)

// copyOfNode matches names such as compute0-backup2, which otherwise look like the name of a node in a pool.
var copyOfNode = regexp.MustCompile(`^(bootstrap|control\d+|compute\d+)-|-clone\d*$`)

// ParseVolume parses the name of a node's volume. It returns false for a name that upikit does not use, such as the
// name of a copy created by virt-clone.
func (n Names) ParseVolume(name string) (Volume, bool) {
	rest, ours := strings.CutPrefix(name, n.VolumePrefix())
	parts := nodeVolume.FindStringSubmatch(rest)
	if !ours || parts == nil || name == n.StudentBase() || copyOfNode.MatchString(parts[1]) {
		return Volume{}, false
	}
	volume := Volume{Node: parts[1], IsDisk: parts[4] == "qcow2", IsMarker: parts[5] != "", IsMemory: parts[4] == "memory"}
	// A part that is absent counts as 0.
	volume.Disk, _ = strconv.Atoi(parts[2])
	volume.Layer, _ = strconv.Atoi(parts[3])
	return volume, true
}

// BaseVolume returns the name of the volume that contains a boot image. All clusters share it. sha256Hex is the image's
// SHA-256, or its first 16 digits.
func BaseVolume(sha256Hex string) string {
	return "upikit-base-" + sha256Hex[:min(16, len(sha256Hex))] + ".qcow2"
}

var baseVolume = regexp.MustCompile(`^upikit-base-[0-9a-f]{16}\.qcow2$`)

// IsBaseVolume reports whether the name has the format that BaseVolume returns.
func IsBaseVolume(name string) bool { return baseVolume.MatchString(name) }
