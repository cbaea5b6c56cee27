package release

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/upikit/upikit/report"
)

// Image is an uncompressed qcow2 file with no backing file.
type Image struct {
	Path string
	// SHA256 and Size describe the file at Path. VirtualSize is the size of the disk that a guest sees.
	SHA256            string
	Size, VirtualSize int64
}

// imageRecord stores the checksums and sizes of an artifact, so that no file is hashed twice.
type imageRecord struct {
	SHA256             string `json:"sha256"`
	UncompressedSHA256 string `json:"uncompressedSHA256"`
	Size               int64  `json:"size"`
	VirtualSize        int64  `json:"virtualSize"`
	// InPlace marks a user's uncompressed file, which is not copied.
	InPlace bool `json:"inPlace,omitempty"`
}

// Image returns an artifact as a verified, uncompressed file. A URL with no checksum is fetched only once.
func (s *Store) Image(ctx context.Context, a Artifact) (Image, error) {
	return s.image(ctx, a, new(secondCopy))
}

// ImageAndCopy is like Image. If it has to decompress the image, it writes the result to file at the same time. copied is
// true if file then has the whole verified image. Otherwise the content of file must not be used.
func (s *Store) ImageAndCopy(ctx context.Context, a Artifact, file *os.File) (image Image, copied bool, err error) {
	second := &secondCopy{file: file}
	image, err = s.image(ctx, a, second)
	return image, err == nil && second.intact, err
}

func (s *Store) image(ctx context.Context, a Artifact, second *secondCopy) (Image, error) {
	a.SHA256 = strings.ToLower(a.SHA256)
	a.UncompressedSHA256 = strings.ToLower(a.UncompressedSHA256)
	for _, sum := range []string{a.SHA256, a.UncompressedSHA256} {
		if sum != "" && !isSHA256(sum) {
			return Image{}, report.Errorf(report.KindConfig, "the boot image's checksum %.80q is not a SHA-256", sum).
				WithRemedy("Use the full checksum, which has 64 hexadecimal digits.")
		}
	}
	get := s.localImage
	if strings.Contains(a.Location, "://") && !strings.HasPrefix(a.Location, "/") && !strings.HasPrefix(a.Location, "file://") {
		get = s.remoteImage
	}
	image, err := get(ctx, a, second)
	if err != nil {
		return Image{}, fmt.Errorf("get the boot image: %w", err)
	}
	return image, nil
}

func (s *Store) remoteImage(ctx context.Context, a Artifact, second *secondCopy) (Image, error) {
	u, err := parseURL("the image location", a.Location)
	if err != nil {
		return Image{}, err
	}
	key := digest(cmp.Or(a.SHA256, a.UncompressedSHA256, displayURL(u)+"?"+u.RawQuery))
	advice := advice{alternative: "To use a local file or a mirror instead, set `image` in lab.yaml."}
	if a.SHA256 == "" {
		// The installer lists a checksum for each of its images, so this one is the user's.
		advice.urlSetting = "image"
	}
	return s.cachedImage(ctx, key, a, func(e *entry) (found imageRecord, err error) {
		sum, err := s.download(ctx, e, u, a.SHA256, advice, func(r io.Reader) (err error) {
			found, err = unpackImage(ctx, r, e.staged(), second, a.UncompressedSHA256)
			return err
		})
		found.SHA256 = sum
		return found, err
	})
}

// cachedImage returns the image that is cached under key. If there is none, it calls fill to write the staged file, and
// adds that to the cache.
func (s *Store) cachedImage(ctx context.Context, key string, a Artifact, fill func(*entry) (imageRecord, error)) (Image, error) {
	image, ok := s.findCachedImage(key, a)
	if ok {
		return image, nil
	}
	err := s.withEntry(ctx, key, func(e *entry) error {
		image, ok = s.findCachedImage(key, a)
		if ok {
			return nil
		}
		found, err := fill(e)
		if err != nil {
			return err
		}
		image = s.imageFromRecord(found, a)
		if !found.InPlace {
			if err := e.publish(image.Path, 0o644); err != nil {
				return err
			}
		}
		record, err := json.Marshal(found)
		if err != nil {
			return err
		}
		if err := os.WriteFile(e.staged(), record, 0o600); err != nil {
			return err
		}
		return e.publish(s.path("sources", key+".json"), 0o644)
	})
	return image, err
}

func (s *Store) findCachedImage(key string, a Artifact) (Image, bool) {
	var found imageRecord
	record, err := os.ReadFile(s.path("sources", key+".json"))
	if err != nil || json.Unmarshal(record, &found) != nil || !isSHA256(found.UncompressedSHA256) {
		return Image{}, false
	}
	if cmp.Or(a.SHA256, found.SHA256) != found.SHA256 || cmp.Or(a.UncompressedSHA256, found.UncompressedSHA256) != found.UncompressedSHA256 {
		return Image{}, false
	}
	image := s.imageFromRecord(found, a)
	info, err := os.Stat(image.Path)
	return image, err == nil && info.Size() == image.Size
}

func (s *Store) imageFromRecord(found imageRecord, a Artifact) Image {
	path := s.path("images", found.UncompressedSHA256+".qcow2")
	if found.InPlace {
		path = a.Location
	}
	return Image{Path: path, SHA256: found.UncompressedSHA256, Size: found.Size, VirtualSize: found.VirtualSize}
}
