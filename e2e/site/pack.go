package main

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/e2e/installer/stamp"
)

const (
	guestImage  = "guest.qcow2.gz"
	streamImage = "storage/scos-" + stamp.BootImage + "-qemu.x86_64.qcow2.gz"
)

type packer struct {
	out, url, installer, oc, image string
}

func (p packer) pack() error {
	dirs := []string{filepath.Dir(streamImage)}
	for _, tag := range stamp.Tags() {
		dirs = append(dirs, downloads(tag))
	}
	for _, dir := range dirs {
		if err := os.MkdirAll(p.path(dir), 0o755); err != nil {
			return err
		}
	}
	var client, image sums
	var live stamp.Live
	var group errgroup.Group
	group.Go(func() (err error) {
		live, err = p.packLive()
		return err
	})
	group.Go(func() (err error) {
		client, err = p.packProgram(downloads(stamp.Tag)+clientArchive(stamp.Tag), p.oc, nil, "oc", "kubectl")
		return err
	})
	group.Go(func() (err error) {
		image, err = p.packImage()
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	images, err := p.packImages()
	if err != nil {
		return err
	}
	stream := stamp.Stream(stamp.Artifact{Location: p.location(streamImage), SHA256: image.compressed}, image.plain, live)
	for tag, releaseImage := range images {
		group.Go(func() error {
			return p.packRelease(stamp.Release{Version: tag, Image: releaseImage, Stream: stream}, client)
		})
	}
	if err := errors.Join(p.packSignatures(images), group.Wait()); err != nil {
		return err
	}
	return replaceLink(os.Symlink, "tag/"+stamp.Tag, p.path("okd/latest"))
}

func (p packer) path(name string) string { return filepath.Join(p.out, name) }

func (p packer) location(name string) string { return strings.TrimSuffix(p.url, "/") + "/" + name }

func (p packer) packImage() (sums, error) {
	disk, err := os.Open(p.image)
	if err != nil {
		return sums{}, err
	}
	defer disk.Close()
	image, err := writeGzip(p.path(streamImage), func(w io.Writer) error {
		_, err := io.Copy(w, disk)
		return err
	})
	if err != nil {
		return sums{}, err
	}
	return image, replaceLink(os.Link, p.path(streamImage), p.path(guestImage))
}

// packProgram archives a README, the program with its trailer, and a hard link for
// each alias, which is how the real client archive stores kubectl.
func (p packer) packProgram(archive, source string, trailer []byte, name string, aliases ...string) (sums, error) {
	program, err := os.Open(source)
	if err != nil {
		return sums{}, err
	}
	defer program.Close()
	info, err := program.Stat()
	if err != nil {
		return sums{}, err
	}
	return writeGzip(p.path(archive), func(w io.Writer) error {
		tarball := tar.NewWriter(w)
		add := func(header tar.Header, body io.Reader) error {
			header.ModTime = info.ModTime()
			if err := tarball.WriteHeader(&header); err != nil {
				return err
			}
			_, err := io.Copy(tarball, body)
			return err
		}
		readme := "This is " + name + " as the rig packs it.\n"
		err := errors.Join(
			add(tar.Header{Name: "README.md", Mode: 0o644, Size: int64(len(readme))}, strings.NewReader(readme)),
			add(tar.Header{Name: name, Mode: 0o755, Size: info.Size() + int64(len(trailer))}, io.MultiReader(program, strings.NewReader(string(trailer)))),
		)
		for _, alias := range aliases {
			err = errors.Join(err, tarball.WriteHeader(&tar.Header{Name: alias, Mode: 0o755, ModTime: info.ModTime(), Typeflag: tar.TypeLink, Linkname: name}))
		}
		return errors.Join(err, tarball.Close())
	})
}

func replaceLink(link func(target, name string) error, target, name string) error {
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return link(target, name)
}
