// Package registry is a small container registry that behaves as quay.io does, and a miniature release for it to serve.
package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	listType     = "application/vnd.docker.distribution.manifest.list.v2+json"
)

// Release describes the release that Build created.
type Release struct {
	// Images lists the image references. The release image is first.
	Images []string
	// Layer is the digest of the layer that every image has.
	Layer string
	// Bytes is the size of all the blobs that a node of this architecture would pull.
	Bytes int64
}

type builder struct {
	dir string
	err error
	Release
}

type layer struct{ digest, descriptor, diffID string }

type file struct {
	name string
	data []byte
}

// Build writes a release into dir. Its images share one layer and have one more each, all of about layerSize bytes.
// The release image is signed, and the last image is a manifest list.
func Build(dir, host, version string, layerSize int) (Release, error) {
	b := &builder{dir: dir, err: os.MkdirAll(dir, 0o755)}
	randomLayer := func(name string) layer {
		data := make([]byte, layerSize)
		_, _ = rand.Read(data) // never fails
		return b.layer(file{name, data})
	}
	base := randomLayer("base")
	var tags []string
	for _, name := range []string{"stream-coreos", "machine-config-operator", "aws-machine-controllers", "etcd"} {
		digest, size := b.manifest("{}", base, randomLayer(name))
		if name == "etcd" {
			const entry = `{"mediaType":%q,"digest":%q,"size":%d,"platform":{"os":"linux","architecture":%q}}`
			digest = b.write(fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"manifests":[`+entry+`,`+entry+`]}`,
				listType, manifestType, "sha256:"+strings.Repeat("a", 64), 1, "arm64", manifestType, digest, size, "amd64"))
		}
		image := host + "/okd/scos-content@" + digest
		b.Images = append(b.Images, image)
		tags = append(tags, fmt.Sprintf(`{"name":%q,"from":{"kind":"DockerImage","name":%q}}`, name, image))
	}
	const imageStream = `{"kind":"ImageStream","apiVersion":"image.openshift.io/v1","metadata":{"name":%q},"spec":{"tags":[%s]}}`
	references := fmt.Appendf(nil, imageStream, version, strings.Join(tags, ","))
	metadata := fmt.Appendf(nil, `{"kind":"cincinnati-metadata-v0","version":%q,"previous":[]}`, version)
	payload := b.layer(file{"release-manifests/image-references", references}, file{"release-manifests/release-metadata", metadata})
	digest, _ := b.manifest(fmt.Sprintf(`{"Labels":{"io.openshift.release":%q}}`, version), base, payload)
	b.Images = append([]string{host + "/okd/scos-release@" + digest}, b.Images...)
	b.Layer = base.digest
	release := b.Release
	signature, _ := b.manifest("{}", b.layer(file{"signature", []byte(digest)}))
	return release, errors.Join(b.err, os.Link(filepath.Join(dir, signature), filepath.Join(dir, strings.Replace(digest, ":", "-", 1)+".sig")))
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func (b *builder) write(data []byte) string {
	digest := digestOf(data)
	b.err = errors.Join(b.err, os.WriteFile(filepath.Join(b.dir, digest), data, 0o644))
	return digest
}

func (b *builder) blob(mediaType string, data []byte) (digest, descriptor string) {
	b.Bytes += int64(len(data))
	digest = b.write(data)
	return digest, fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digest, len(data))
}

func (b *builder) layer(files ...file) layer {
	var plain, packed bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, f := range files {
		headerErr := archive.WriteHeader(&tar.Header{Name: f.name, Mode: 0o644, Size: int64(len(f.data))})
		_, writeErr := archive.Write(f.data)
		b.err = errors.Join(b.err, headerErr, writeErr)
	}
	closeErr := archive.Close()
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression) // the level is valid
	_, zipErr := zipper.Write(plain.Bytes())
	b.err = errors.Join(b.err, closeErr, zipErr, zipper.Close())
	digest, descriptor := b.blob("application/vnd.docker.image.rootfs.diff.tar.gzip", packed.Bytes())
	return layer{digest, descriptor, digestOf(plain.Bytes())}
}

// manifest writes an image. settings is the JSON of its configuration, such as its labels.
func (b *builder) manifest(settings string, layers ...layer) (digest string, size int) {
	var descriptors, diffIDs []string
	for _, l := range layers {
		descriptors = append(descriptors, l.descriptor)
		diffIDs = append(diffIDs, `"`+l.diffID+`"`)
	}
	_, config := b.blob("application/vnd.docker.container.image.v1+json",
		fmt.Appendf(nil, `{"architecture":"amd64","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":[%s]}}`, settings, strings.Join(diffIDs, ",")))
	data := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`, manifestType, config, strings.Join(descriptors, ","))
	return b.write(data), len(data)
}
