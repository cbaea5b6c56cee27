package imagecache

import (
	"context"
	"regexp"
	"slices"
	"time"
)

var (
	// neededFirst matches the images that a node pulls before there is an API.
	neededFirst = regexp.MustCompile(`^((rhel|stream|fedora)-coreos|machine-config-operator|pod|etcd|hyperkube|cli|` +
		`cluster-bootstrap|cluster-(etcd|config|kube-.*)-operator)$`)
	// seldomNeeded matches the images for other platforms, and tools.
	seldomNeeded = regexp.MustCompile(`^(agent|alibaba|aws|azure|baremetal|gcp|ibm|ironic|kubevirt|` +
		`libvirt|nutanix|openstack|ovirt|powervs|vsphere|installer|tests|driver-toolkit|machine-os-images)|-(artifacts|extensions)$`)
)

// Prefetch downloads the images that an install is likely to pull. It fetches one blob at a time, and only while
// no node is waiting for a download. It stops at the first failure or at the size limit.
func (c *Cache) Prefetch(ctx context.Context, image string) error {
	release, err := c.Release(ctx, image)
	if err != nil {
		return err
	}
	var first, later []component
	for _, part := range release.Components {
		if neededFirst.MatchString(part.Name) {
			first = append(first, part)
		} else if !seldomNeeded.MatchString(part.Name) {
			later = append(later, part)
		}
	}
	release.Components = slices.Concat(first, later)
	remaining := c.current.Load().Limit
	seen := map[string]bool{}
	for _, listed := range release.images() {
		o, m, err := c.imageManifest(ctx, listed)
		if err != nil {
			return err
		}
		for _, d := range m.blobs() {
			if seen[d.Digest] {
				continue
			}
			seen[d.Digest] = true
			remaining -= d.Size
			if remaining < 0 {
				return errOverLimit
			}
			if err := c.storeWhenIdle(ctx, object{o.repository, blobs, d.Digest}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cache) storeWhenIdle(ctx context.Context, o object) error {
	for c.fetching() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
	return c.ensureStored(ctx, o)
}
