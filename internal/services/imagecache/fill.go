package imagecache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/assets/registry"
	"github.com/upikit/upikit/report"
)

const fillWidth = 4

// Fill brings every image of a release into the store, with its signature, and returns their size.
// It calls tell, one call at a time, with the bytes so far and in all.
func (c *Cache) Fill(ctx context.Context, release Release, tell func(done, total int64)) (int64, error) {
	sizes, err := c.blobsOf(ctx, release)
	var done, total int64
	for _, blob := range sizes {
		total += blob.size
	}
	if err == nil && total > c.current.Load().Limit {
		err = errOverLimit
	}
	if err != nil {
		return total, explainFill(err, total)
	}
	// What is here already must not be what makes room for the rest.
	for name := range sizes {
		if file, err := c.store.use(name); err == nil {
			file.Close()
		}
	}
	var mu sync.Mutex
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(fillWidth)
	for _, blob := range sizes {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			err := c.keep(running, blob.object)
			if errors.Is(err, errDigest) {
				err = c.keep(running, blob.object) // the fault may have been in the part that was resumed
			}
			if err != nil {
				return fmt.Errorf("%s: %w", blob.object, err)
			}
			mu.Lock()
			defer mu.Unlock()
			done += blob.size
			tell(done, total)
			return nil
		})
	}
	if err = group.Wait(); err == nil && !c.store.releaseParts(release, map[string]bool{}) {
		err = errOverLimit
	}
	return total, explainFill(err, total)
}

type sized struct {
	object
	size int64
}

// blobsOf keeps the release's manifests, and lists the blobs that they name, by file.
func (c *Cache) blobsOf(ctx context.Context, release Release) (map[string]sized, error) {
	var mu sync.Mutex
	found := map[string]sized{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * fillWidth)
	for _, listed := range release.images() {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			o, m, err := c.image(ctx, listed)
			if err != nil {
				return fmt.Errorf("%s: %w", listed, err)
			}
			named := m.blobs()
			for _, signed := range slices.Compact([]object{listed, o}) {
				named = append(named, c.signatureBlobs(ctx, signed.signature())...)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, d := range named {
				blob := object{o.repository, blobs, d.Digest}
				found[blob.name()] = sized{blob, d.Size}
			}
			return nil
		})
	}
	return found, group.Wait()
}

// signatureBlobs notes a missing signature with an empty file, so that offline nobody waits to be told so.
func (c *Cache) signatureBlobs(ctx context.Context, o object) []descriptor {
	m, err := c.fetchSignature(ctx, o)
	if errors.Is(err, registry.ErrNotFound) && !c.store.has(o.name()) {
		_ = c.store.put(o.name(), nil)
	} else if err != nil {
		raw, _ := c.store.load(o.name())
		m, _ = parseManifest(raw)
	}
	return m.blobs()
}

func explainFill(err error, total int64) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	failure := report.Errorf(report.KindHost, "fetch the release's images: %w", err)
	switch {
	case errors.Is(err, errOverLimit):
		return failure.WithRemedy("Set cacheLimit in lab.yaml to at least %dGi.", total>>30+2)
	case errors.Is(err, errUnstored):
		return failure.WithRemedy("Free some space, with `upikit cache prune` for one, or choose another --cache-dir.")
	}
	return failure.WithRemedy("Check the network, and the install-config's pullSecret, proxy and mirrors. Run the command again; it resumes.")
}
