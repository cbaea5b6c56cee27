package release

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/upikit/upikit/report"
)

// ReleaseImage returns the release's image by digest, from its release.txt.
func (s *Store) ReleaseImage(ctx context.Context, r Release) (string, error) {
	r, err := Parse(r.Name) // Validate the name, because it becomes part of a URL.
	if err != nil {
		return "", err
	}
	files, err := s.filesURL(r)
	if err != nil {
		return "", err
	}
	notes := files.JoinPath("release.txt")
	advice := s.siteAdvice("")
	advice.wrongURL = "Choose a release from `upikit releases`. If lab.yaml sets `releaseURL`, make sure that the mirror has this file."
	web := s.newClient(advice)
	defer web.CloseIdleConnections()
	text, err := web.text(ctx, notes)
	if err != nil {
		return "", fmt.Errorf("find the image of %s: %w", r.Name, err)
	}
	const remedy = "Choose another release, or check `releaseURL` in lab.yaml."
	name := regexp.MustCompile(`(?m)^Name:[ \t]+(\S+)`).FindStringSubmatch(text)
	if name == nil || name[1] != r.Version() {
		return "", report.Errorf(report.KindHost, "%s does not describe release %s", displayURL(notes), r.Name).WithRemedy(remedy)
	}
	image := regexp.MustCompile(`(?m)^Pull From:[ \t]+([\w.:/-]{1,255}@sha256:[0-9a-f]{64})\s*$`).FindStringSubmatch(text)
	if image == nil {
		return "", report.Errorf(report.KindHost, "%s does not name the release image by digest", displayURL(notes)).WithRemedy(remedy)
	}
	return image[1], nil
}

// Signature returns the signature that was saved for the digest of a release image, or nil. The caller must verify it.
func (s *Store) Signature(imageDigest string) []byte {
	signature, _ := os.ReadFile(s.path("signatures", digest(imageDigest)))
	return signature
}

// SaveSignature saves the signature for the digest of a release image.
func (s *Store) SaveSignature(ctx context.Context, imageDigest string, signature []byte) error {
	key := digest(imageDigest)
	return s.withEntry(ctx, key, func(e *entry) error {
		if err := os.WriteFile(e.staged(), signature, 0o600); err != nil {
			return err
		}
		return e.publish(s.path("signatures", key), 0o644)
	})
}
