package imagecache

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	referencesFile    = "release-manifests/image-references"
	releaseFilePrefix = "release-"
)

// Release is a release image and the images that it references.
type Release struct {
	Image      string      `json:"image"`
	Name       string      `json:"name"`
	Components []component `json:"components"`
}

// component is one image of a release.
type component struct {
	Name  string `json:"name"`
	Image string `json:"image"`
}

// images returns the release image, followed by its components. It omits images that are not referenced by digest,
// because nodes do not pull those from a mirror.
func (r Release) images() []object {
	var images []object
	for _, c := range append([]component{{Image: r.Image}}, r.Components...) {
		if o, err := parseImage(c.Image); err == nil && !slices.Contains(images, o) {
			images = append(images, o)
		}
	}
	return images
}

// Repositories lists the repositories of the release's images, without duplicates.
func (r Release) Repositories() []string {
	var repositories []string
	for _, o := range r.images() {
		if !slices.Contains(repositories, o.repository) {
			repositories = append(repositories, o.repository)
		}
	}
	return repositories
}

func releaseFileName(release object) string {
	return releaseFilePrefix + strings.TrimPrefix(release.name(), string(manifests)+"-")
}

func (s *Store) loadRelease(name string) (release Release, found bool) {
	data, err := s.load(name)
	found = err == nil && json.Unmarshal(data, &release) == nil
	return release, found
}

// Release reads the list of images in a release image. After an error, the result contains only the release image.
func (c *Cache) Release(ctx context.Context, image string) (Release, error) {
	release := Release{Image: image}
	o, err := parseImage(image)
	if err != nil {
		return release, err
	}
	if cached, found := c.store.loadRelease(releaseFileName(o)); found {
		cached.Image = image
		return cached, nil
	}
	_, m, err := c.imageManifest(ctx, o)
	// The list is usually in the top layer.
	for i := len(m.Layers) - 1; i >= 0 && err == nil && release.Components == nil; i-- {
		err = c.read(ctx, object{o.repository, blobs, m.Layers[i].Digest}, release.readLayer)
	}
	if err == nil && release.Components == nil {
		err = errors.New("the image does not contain " + referencesFile)
	}
	if err != nil {
		return Release{Image: image}, fmt.Errorf("read %s: %w", image, err)
	}
	data, err := json.Marshal(release)
	_ = c.store.put(releaseFileName(o), data) // If this fails, the layer is read again next time.
	return release, err
}

func (r *Release) readLayer(layer io.Reader) error {
	buffered := bufio.NewReader(layer)
	layer = buffered
	switch magic, _ := buffered.Peek(2); string(magic) {
	case "\x1f\x8b":
		plain, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		layer = plain
	case "\x28\xb5":
		plain, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer plain.Close()
		layer = plain
	}
	for archive := tar.NewReader(layer); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if path.Clean("/"+header.Name) == "/"+referencesFile {
			return r.readReferences(archive)
		}
	}
}

// readReferences reads an ImageStream.
func (r *Release) readReferences(file io.Reader) error {
	var stream struct {
		Metadata struct{ Name string }
		Spec     struct {
			Tags []struct {
				Name string
				From struct{ Name string }
			}
		}
	}
	if err := json.NewDecoder(io.LimitReader(file, maxManifest)).Decode(&stream); err != nil {
		return fmt.Errorf("%s: %w", referencesFile, err)
	}
	r.Name = stream.Metadata.Name
	for _, tag := range stream.Spec.Tags {
		r.Components = append(r.Components, component{tag.Name, tag.From.Name})
	}
	return nil
}
