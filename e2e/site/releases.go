package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/e2e/installer/stamp"
	"github.com/upikit/upikit/internal/assets/signature/signaturetest"
)

const (
	signatureStore = "okd/signatures"
	releaseKey     = "release-key.asc"
)

func downloads(tag string) string { return "okd/download/" + tag + "/" }

func installerArchive(tag string) string { return "openshift-install-linux-" + tag + ".tar.gz" }

func clientArchive(tag string) string { return "openshift-client-linux-" + tag + ".tar.gz" }

// packRelease writes the downloads of one release. All releases share the client archive of stamp.Tag.
func (p packer) packRelease(release stamp.Release, client sums) error {
	tag := release.Version
	trailer, err := release.Trailer()
	if err != nil {
		return err
	}
	installer, err := p.packProgram(downloads(tag)+installerArchive(tag), p.installer, trailer, "openshift-install")
	if err != nil {
		return err
	}
	if tag != stamp.Tag {
		err = replaceLink(os.Link, p.path(downloads(stamp.Tag)+clientArchive(stamp.Tag)), p.path(downloads(tag)+clientArchive(tag)))
	}
	_, digest, _ := strings.Cut(release.Image, "@")
	notes := fmt.Appendf(nil, "Name:           %[1]s\nDigest:         %[2]s\nOS/Arch:        linux/amd64\n\nPull From: %[3]s\n\nRelease Metadata:\n  Version:  %[1]s\n",
		tag, digest, release.Image)
	list := fmt.Appendf(nil, "%s  %s\n%s  %s\n%x  release.txt\n",
		client.compressed, clientArchive(tag), installer.compressed, installerArchive(tag), sha256.Sum256(notes))
	return errors.Join(err,
		p.write(downloads(tag)+"release.txt", notes),
		p.write(downloads(tag)+"sha256sum.txt", list),
		p.write("okd/tag/"+tag, notes),
		p.write("payloads/"+digest, []byte(tag+"\n")),
	)
}

// packSignatures signs the images, which are listed by tag, with a new key. It saves only the public key.
func (p packer) packSignatures(images map[string]string) error {
	signer, err := signaturetest.NewSigner()
	if err != nil {
		return err
	}
	for tag, image := range images {
		if tag == stamp.UnsignedTag {
			continue
		}
		signature, err := signer.Sign(image)
		if err != nil {
			return err
		}
		if tag == stamp.BadlySignedTag {
			signature[len(signature)-1] ^= 1
		}
		if err := p.write(filepath.Join(signatureStore, signaturetest.Path(image, 1)), signature); err != nil {
			return err
		}
	}
	return p.write(releaseKey, signer.PublicKey())
}

func (p packer) write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(p.path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(p.path(name), data, 0o644)
}
