package release

import (
	"encoding/json"

	"github.com/upikit/upikit/report"
)

// Artifact says where a disk image is. The sums may be empty for a user's own.
type Artifact struct {
	// Location is a URL or a local path.
	Location           string `json:"location"`
	SHA256             string `json:"sha256"`
	UncompressedSHA256 string `json:"uncompressed-sha256"`
}

// DiskImage picks the x86_64 QEMU image from the output of `openshift-install coreos print-stream-json`.
func DiskImage(streamJSON []byte) (Artifact, error) {
	const remedy = "Use another release, or name a qcow2 image with `image` in lab.yaml."
	var stream struct {
		Architectures map[string]struct {
			Artifacts map[string]struct {
				Formats map[string]struct{ Disk Artifact }
			}
		}
	}
	if err := json.Unmarshal(streamJSON, &stream); err != nil {
		return Artifact{}, report.Errorf(report.KindConfig, "read the installer's list of boot images: %w", err).WithRemedy(remedy)
	}
	formats := stream.Architectures["x86_64"].Artifacts["qemu"].Formats
	for _, format := range []string{"qcow2.xz", "qcow2.gz", "qcow2"} {
		if disk := formats[format].Disk; disk.Location != "" && isSHA256(disk.SHA256) {
			return disk, nil
		}
	}
	return Artifact{}, report.Errorf(report.KindConfig, "the installer names no x86_64 qcow2 image with a checksum").WithRemedy(remedy)
}
