package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upikit/upikit/installconfig"
)

// Image is an image name, split into its parts. A digest takes precedence over a tag.
type Image struct {
	Repository, Tag, Digest string
}

// ParseImage splits REPOSITORY[:TAG][@DIGEST]. It does not check the parts.
func ParseImage(text string) Image {
	repository, digest, _ := strings.Cut(text, "@")
	image := Image{Repository: repository, Digest: digest}
	if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
		image.Repository = repository[:colon]
		image.Tag = repository[colon+1:]
	}
	return image
}

// Reference returns the digest or tag to request from a registry.
func (i Image) Reference() string { return cmp.Or(i.Digest, i.Tag, "latest") }

func (i Image) String() string {
	if i.Digest != "" {
		return i.Repository + "@" + i.Digest
	}
	return i.Repository + ":" + i.Reference()
}

// Locations returns the names under which a node looks for the image, in order. Mirrors serve only images that are named
// by digest, so the list is empty for a tag in a blocked source.
func (i Image) Locations(pulling installconfig.Pulling) []Image {
	repositories := pulling.Places(i.Repository)
	if i.Digest == "" {
		repositories = slices.DeleteFunc(repositories, func(repository string) bool { return repository != i.Repository })
	}
	var locations []Image
	for _, repository := range repositories {
		locations = append(locations, Image{Repository: repository, Tag: i.Tag, Digest: i.Digest})
	}
	return locations
}
