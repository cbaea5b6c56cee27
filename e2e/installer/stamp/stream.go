package stamp

import (
	"encoding/json"
	"fmt"
)

// The rig's releases. They are signed, except where the name says otherwise.
const (
	OldTag      = "4.19.0-okd-scos.9"
	PreviousTag = "4.19.0-okd-scos.10"
	// Tag is the newest stable release, which upikit installs by default.
	Tag            = "4.20.0-okd-scos.0"
	UnsignedTag    = "4.21.0-okd-scos.ec.1"
	BadlySignedTag = "4.21.0-okd-scos.ec.2"
	PreviewTag     = "4.21.0-okd-scos.ec.3"
)

// All releases share these.
const (
	Repository     = "registry.rig.test/okd/scos-release"
	SignatureStore = "http://releases.rig.test/okd/signatures"
	BootImage      = "10.0.20250628-0"
)

// Tags lists the rig's releases, oldest first.
func Tags() []string {
	return []string{OldTag, PreviousTag, Tag, UnsignedTag, BadlySignedTag, PreviewTag}
}

// Artifact is one download of a stream.
type Artifact struct{ Location, SHA256 string }

func (a Artifact) fields() string {
	return fmt.Sprintf(`"location":%q,"sha256":%q`, a.Location, a.SHA256)
}

// Live is the live system.
type Live struct{ Kernel, Initramfs, Rootfs, ISO Artifact }

// Stream returns CoreOS stream metadata that names a gzipped QEMU image and a live system.
func Stream(image Artifact, uncompressedSHA256 string, live Live) json.RawMessage {
	return fmt.Appendf(nil, `{"stream":"c10s","metadata":{"last-modified":"2025-06-28T00:00:00Z"},
		"architectures":{"x86_64":{"artifacts":{
		"qemu":{"release":%[1]q,"formats":{"qcow2.gz":{"disk":{%[2]s,"uncompressed-sha256":%[3]q}}}},
		"metal":{"release":%[1]q,"formats":{"iso":{"disk":{%[4]s}},"pxe":{"kernel":{%[5]s},"initramfs":{%[6]s},"rootfs":{%[7]s}}}}}}}}`,
		BootImage, image.fields(), uncompressedSHA256, live.ISO.fields(), live.Kernel.fields(), live.Initramfs.fields(), live.Rootfs.fields())
}
