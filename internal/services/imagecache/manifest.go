package imagecache

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

const (
	maxManifest = 4 << 20
	ociIndex    = "application/vnd.oci.image.index.v1+json"
	ociManifest = "application/vnd.oci.image.manifest.v1+json"
)

var errNotManifest = errors.New("the content is not an image manifest")

// manifest is an image's manifest, or a list of them.
type manifest struct {
	SchemaVersion int
	MediaType     string
	Config        descriptor
	Layers        []descriptor
	Manifests     []descriptor

	raw []byte
}

type descriptor struct {
	Digest   string
	Size     int64
	Platform struct{ OS, Architecture string }
}

func parseManifest(raw []byte) (manifest, error) {
	m := manifest{raw: raw}
	if json.Unmarshal(raw, &m) != nil || m.SchemaVersion != 2 ||
		slices.ContainsFunc(slices.Concat(m.blobs(), m.Manifests), func(d descriptor) bool { return !digestPattern.MatchString(d.Digest) }) {
		return manifest{}, errNotManifest
	}
	// Only OCI manifests may omit their media type.
	if m.MediaType == "" && m.Manifests != nil {
		m.MediaType = ociIndex
	} else if m.MediaType == "" {
		m.MediaType = ociManifest
	}
	return m, nil
}

func (m manifest) blobs() []descriptor {
	if m.Config.Digest == "" {
		return m.Layers
	}
	return append([]descriptor{m.Config}, m.Layers...)
}

// forNodes returns the linux/amd64 entry of a manifest list, which is the one that the nodes pull.
func (m manifest) forNodes(list object) (object, bool) {
	for _, d := range m.Manifests {
		if d.Platform.OS == "linux" && d.Platform.Architecture == "amd64" {
			return object{list.repository, manifests, d.Digest}, true
		}
	}
	return object{}, false
}

func (c *Cache) manifest(ctx context.Context, o object) (manifest, error) {
	var raw []byte
	err := c.read(ctx, o, func(r io.Reader) (err error) {
		raw, err = io.ReadAll(io.LimitReader(r, maxManifest))
		return err
	})
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(raw)
}

// imageManifest is like manifest, but resolves a manifest list to the manifest that the nodes pull.
func (c *Cache) imageManifest(ctx context.Context, o object) (object, manifest, error) {
	m, err := c.manifest(ctx, o)
	if child, listed := m.forNodes(o); listed {
		return c.imageManifest(ctx, child)
	}
	return o, m, err
}

// fetchSignature downloads and stores a signature's manifest.
func (c *Cache) fetchSignature(ctx context.Context, o object) (manifest, error) {
	content, err := c.upstream().open(ctx, o, 0)
	if err != nil {
		return manifest{}, err
	}
	defer content.Close()
	raw, err := io.ReadAll(content)
	if err != nil {
		return manifest{}, err
	}
	m, err := parseManifest(raw)
	if err == nil {
		_ = c.store.put(o.name(), raw) // The manifest is served even if it cannot be stored.
	}
	return m, err
}

// collectImageFiles adds the names of an image's files to names, as far as the stored manifests list them. It
// reports whether all of the files are stored.
func (s *Store) collectImageFiles(o object, names map[string]bool) (complete bool) {
	names[o.name()] = true
	raw, _ := s.load(o.name())
	m, err := parseManifest(raw)
	if digestPattern.MatchString(o.reference) {
		s.collectImageFiles(o.signature(), names)
	}
	complete = err == nil
	if child, listed := m.forNodes(o); listed {
		complete = s.collectImageFiles(child, names)
	}
	for _, d := range m.blobs() {
		name := object{o.repository, blobs, d.Digest}.name()
		names[name] = true
		complete = complete && s.has(name)
	}
	return complete
}
