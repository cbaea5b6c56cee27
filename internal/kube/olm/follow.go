package olm

import (
	"context"

	"github.com/upikit/upikit/internal/kube"
)

// CatalogUpdate returns the image that the OKDerators catalog needs for a release, and a function that sets it. The
// function is nil if the catalog has that image, does not exist, or is not one that upikit keeps at the cluster's version.
func CatalogUpdate(ctx context.Context, client *kube.Client, release string) (image string, apply func(context.Context) error, err error) {
	existing, err := kube.Find[catalog](ctx, client, catalogs().collection(catalogNamespace)+"/"+okderators)
	if existing == nil || !existing.followsRelease() {
		return "", nil, err
	}
	image, err = okderatorsImage(release)
	if err != nil || image == existing.Spec.Image {
		return image, nil, err
	}
	return image, func(ctx context.Context) error { return existing.setImage(ctx, client, image) }, nil
}

func (c catalog) setImage(ctx context.Context, client *kube.Client, image string) error {
	return kube.Merge(ctx, client, catalogs().path(c.Metadata), newPatch(c.header, catalogSpec{Image: image}, imageAnnotation, &image))
}
