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

const fillConcurrency = 4

// Fill downloads every image of a release into the store, with its signature, and returns the total size. It calls
// onProgress with the downloaded and total bytes, never concurrently.
func (c *Cache) Fill(ctx context.Context, release Release, onProgress func(done, total int64)) (int64, error) {
	sizes, err := c.releaseBlobs(ctx, release)
	var done, total int64
	for _, blob := range sizes {
		total += blob.size
	}
	if err == nil && total > c.current.Load().Limit {
		err = errOverLimit
	}
	if err != nil {
		return total, fillError(err, total)
	}
	// Mark the blobs that are already stored as recently used, so that they are not evicted to free space for the
	// rest.
	for name := range sizes {
		if file, err := c.store.openAndTouch(name); err == nil {
			file.Close()
		}
	}
	var mu sync.Mutex
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(fillConcurrency)
	for _, blob := range sizes {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			err := c.ensureStored(running, blob.object)
			if errors.Is(err, errDigest) {
				err = c.ensureStored(running, blob.object) // Retry once: the partial file that was resumed may have been corrupt.
			}
			if err != nil {
				return fmt.Errorf("%s: %w", blob.object, err)
			}
			mu.Lock()
			defer mu.Unlock()
			done += blob.size
			onProgress(done, total)
			return nil
		})
	}
	err = group.Wait()
	if err == nil && !c.store.collectReleaseFiles(release, map[string]bool{}) {
		err = errOverLimit
	}
	return total, fillError(err, total)
}

type sizedObject struct {
	object
	size int64
}

// releaseBlobs stores the release's manifests, and returns the blobs that they reference, keyed by file name.
func (c *Cache) releaseBlobs(ctx context.Context, release Release) (map[string]sizedObject, error) {
	var mu sync.Mutex
	found := map[string]sizedObject{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * fillConcurrency)
	for _, listed := range release.images() {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			o, m, err := c.imageManifest(ctx, listed)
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
				found[blob.name()] = sizedObject{blob, d.Size}
			}
			return nil
		})
	}
	return found, group.Wait()
}

// signatureBlobs returns the blobs of a signature. It records a missing signature as an empty file, so that nodes
// do not wait for upstream when the host is offline.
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

func fillError(err error, total int64) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	failure := report.Errorf(report.KindHost, "fetch the release's images: %w", err)
	switch {
	case errors.Is(err, errOverLimit):
		return failure.WithRemedy("Set cacheLimit in lab.yaml to at least %dGi.", total>>30+2)
	case errors.Is(err, errNotStored):
		return failure.WithRemedy("Free some disk space, for example with `upikit cache prune`, or specify another --cache-dir.")
	}
	return failure.WithRemedy("Check the network, and the install-config's pullSecret, proxy and mirrors. Then run the command again to resume the download.")
}
