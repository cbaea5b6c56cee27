package release

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/upikit/upikit/report"
)

// LiveFile returns the path of one file of a live system, and downloads and verifies it if necessary. The file is not
// unpacked.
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
		if _, err := s.download(ctx, e, u, sum, advice{}, func(r io.Reader) error { return writeFile(e.staged(), r) }); err != nil {
			return err
		}
		return e.publish(path, 0o644)
	})
}
