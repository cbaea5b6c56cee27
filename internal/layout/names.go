package layout

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// BootstrapNode is the name of the bootstrap node.
const BootstrapNode = "bootstrap"

// Names gives the names of one cluster's objects. They are a stored format, and never change.
type Names struct{ Cluster, ID string }

// Network is the cluster's libvirt network.
func (n Names) Network() string { return "upikit-" + n.Cluster }

// Bridge is that network's bridge. The id keeps it within Linux's 15 characters.
func (n Names) Bridge() string { return "upk" + n.ID }

// Domain is a node's libvirt domain.
func (n Names) Domain(node string) string { return n.Cluster + "-" + node }

// MergeDomain is the temporary domain in which the layers of a stopped node are merged.
func (n Names) MergeDomain() string { return n.VolumePrefix() + "merge" }

// VolumePrefix begins the name of each of the cluster's volumes, which can carry no metadata.
func (n Names) VolumePrefix() string { return n.Cluster + "-" + n.ID + "-" }

// NodePrefix begins the names of a node's volumes. Its dot keeps compute1's apart from compute10's.
func (n Names) NodePrefix(node string) string { return n.VolumePrefix() + node + "." }

// Disk names one of a node's disks, counted from 0. It is also the name of the disk's first layer.
func (n Names) Disk(node string, index int) string {
	if index == 0 {
		return n.NodePrefix(node) + "qcow2"
	}
	return fmt.Sprintf("%sdisk%d.qcow2", n.NodePrefix(node), index)
}

// Layer is the volume that holds one layer of a disk.
func Layer(disk string, number int) string {
	if number == 0 {
		return disk
	}
	return fmt.Sprintf("%s.layer%d.qcow2", strings.TrimSuffix(disk, ".qcow2"), number)
}

// Config is the volume with a node's Ignition config.
func (n Names) Config(node string) string { return n.NodePrefix(node) + "ign" }

// Kernel is the volume with the kernel of a node's live system.
func (n Names) Kernel(node string) string { return n.NodePrefix(node) + "kernel" }

// Initramfs is the volume with the initramfs of a node's live system.
func (n Names) Initramfs(node string) string { return n.NodePrefix(node) + "initramfs.img" }

// LiveConfig is the volume with the Ignition config of a node's live system.
func (n Names) LiveConfig(node string) string { return n.NodePrefix(node) + "live.ign" }

// MergeMarker is a tiny volume whose existence says that the layer upper was copied into the layer lower.
func (n Names) MergeMarker(node, lower, upper string) string {
	return n.MergeMarkerPrefix(node, lower) + shortDigest(upper)
}

// MergeMarkerPrefix begins the name of each marker of a merge into the layer lower.
func (n Names) MergeMarkerPrefix(node, lower string) string {
	return n.NodePrefix(node) + "merged-" + shortDigest(lower) + "-"
}

func shortDigest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:4])
}

// StudentBase is a base volume that a student made. Unlike upikit's own, it goes with the cluster.
func (n Names) StudentBase() string { return n.VolumePrefix() + "base.qcow2" }

// Volume is what the name of a node's volume says of it.
type Volume struct {
	Node string
	// IsDisk is set for a layer of a disk. Only then do Disk and Layer apply.
	IsDisk      bool
	Disk, Layer int
	IsMarker    bool
}

var nodeVolume = regexp.MustCompile(`^([a-z]+\d*)\.(?:(?:disk(\d{1,3})\.)?(?:layer(\d{1,9})\.)?(qcow2)|(merged)-[0-9a-f]{8}-[0-9a-f]{8}|ign|kernel|initramfs\.img|live\.ign)$`)

// ParseVolume reports false for a name that upikit would not give, such as that of a copy made by virt-clone.
func (n Names) ParseVolume(name string) (Volume, bool) {
	rest, ours := strings.CutPrefix(name, n.VolumePrefix())
	parts := nodeVolume.FindStringSubmatch(rest)
	if !ours || parts == nil || name == n.StudentBase() {
		return Volume{}, false
	}
	volume := Volume{Node: parts[1], IsDisk: parts[4] != "", IsMarker: parts[5] != ""}
	// A part that is absent counts as 0.
	volume.Disk, _ = strconv.Atoi(parts[2])
	volume.Layer, _ = strconv.Atoi(parts[3])
	return volume, true
}

// BaseVolume is the volume, shared by all clusters, of the boot image with this SHA-256 or with these first 16 digits of it.
func BaseVolume(sha256Hex string) string {
	return "upikit-base-" + sha256Hex[:min(16, len(sha256Hex))] + ".qcow2"
}

var baseVolume = regexp.MustCompile(`^upikit-base-[0-9a-f]{16}\.qcow2$`)

// IsBaseVolume reports whether BaseVolume could have given the name.
func IsBaseVolume(name string) bool { return baseVolume.MatchString(name) }
