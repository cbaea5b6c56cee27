package stamp

import (
	"encoding/json"
	"fmt"
)

// The rig's one release.
const (
	Tag        = "4.20.0-okd-scos.0"
	Repository = "registry.rig.test/okd/scos-release"
	BootImage  = "10.0.20250628-0"
)

// Stream returns CoreOS stream metadata that names one gzipped QEMU image.
func Stream(location, sha256, uncompressedSHA256 string) json.RawMessage {
	return fmt.Appendf(nil, `{"stream":"c10s","metadata":{"last-modified":"2025-06-28T00:00:00Z"},
		"architectures":{"x86_64":{"artifacts":{"qemu":{"release":%q,"formats":{"qcow2.gz":{"disk":
		{"location":%q,"sha256":%q,"uncompressed-sha256":%q}}}}}}}}`,
		BootImage, location, sha256, uncompressedSHA256)
}
