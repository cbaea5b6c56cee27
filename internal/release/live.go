package release

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/upikit/upikit/report"
)

// Live says where a release's live system is: in three parts, and as a disc.
type Live struct {
	Kernel, Initramfs, Rootfs Artifact
	ISO                       string
}

// LiveSystem picks the x86_64 live system from the output of `openshift-install coreos print-stream-json`.
func LiveSystem(streamJSON []byte) (Live, error) {
	const remedy = "Use another release, or `boot: image` in lab.yaml."
	var stream struct {
		Architectures map[string]struct {
			Artifacts map[string]struct {
				Formats map[string]struct{ Kernel, Initramfs, Rootfs, Disk Artifact }
			}
		}
	}
	if err := json.Unmarshal(streamJSON, &stream); err != nil {
		return Live{}, report.Errorf(report.KindConfig, "read the installer's list of boot images: %w", err).WithRemedy(remedy)
	}
	formats := stream.Architectures["x86_64"].Artifacts["metal"].Formats
	pxe := formats["pxe"]
	for _, part := range []Artifact{pxe.Kernel, pxe.Initramfs, pxe.Rootfs} {
		if part.Location == "" || !isSHA256(part.SHA256) {
			return Live{}, report.Errorf(report.KindConfig, "the installer names no x86_64 live kernel, initramfs and rootfs with checksums").WithRemedy(remedy)
		}
	}
	return Live{Kernel: pxe.Kernel, Initramfs: pxe.Initramfs, Rootfs: pxe.Rootfs, ISO: formats["iso"].Disk.Location}, nil
}

// LiveFile returns the path of a part of a live system, verified and as it was downloaded.
func (s *Store) LiveFile(ctx context.Context, a Artifact) (string, error) {
	sum := strings.ToLower(a.SHA256)
	if !isSHA256(sum) {
		return "", report.Errorf(report.KindConfig, "the live system's checksum %.80q is not a SHA-256", sum)
	}
	path := s.path("live", sum)
	cached := func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if cached() {
		return path, nil
	}
	u, err := parseURL("the live system's location", a.Location)
	if err != nil {
		return "", err
	}
	return path, s.withEntry(ctx, digest("live "+sum), func(e *entry) error {
		if cached() {
			return nil
		}
		_, err := s.download(ctx, e, u, sum, func(r io.Reader) error {
			file, err := os.OpenFile(e.staged(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
			if err != nil {
				return err
			}
			_, err = io.Copy(file, r)
			return errors.Join(err, file.Close())
		})
		if err != nil {
			return err
		}
		return e.publish(path, 0o644)
	})
}
