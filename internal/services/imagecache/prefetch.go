package imagecache

import (
	"context"
	"regexp"
	"slices"
	"time"
)

var (
	// neededFirst are the images that a node pulls before there is an API.
	neededFirst = regexp.MustCompile(`^((rhel|stream|fedora)-coreos|machine-config-operator|pod|etcd|hyperkube|cli|cluster-bootstrap|cluster-(etcd|config|kube-.*)-operator)$`)
	// seldomNeeded are those of other platforms, and tools.
	seldomNeeded = regexp.MustCompile(`^(agent|alibaba|aws|azure|baremetal|gcp|ibm|ironic|kubevirt|libvirt|nutanix|openstack|ovirt|powervs|vsphere|installer|tests|driver-toolkit|machine-os-images)|-(artifacts|extensions)$`)
)

// Prefetch fetches what an install is likely to pull, one blob at a time and only while
// no node waits for upstream. It stops at the first failure, and at the size limit.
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
	room, seen := c.current.Load().Limit, map[string]bool{}
	for _, listed := range release.images() {
		o, m, err := c.image(ctx, listed)
		if err != nil {
			return err
		}
		for _, d := range m.blobs() {
			if seen[d.Digest] {
				continue
			}
			if seen[d.Digest], room = true, room-d.Size; room < 0 {
				return errOverLimit
			}
			if err := c.keepWhenIdle(ctx, object{o.repository, blobs, d.Digest}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cache) keepWhenIdle(ctx context.Context, o object) error {
	for c.fetching() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
	return c.keep(ctx, o)
}
