package imagecache

import (
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/assets/registry"
)

const (
	// failureMemory is longer than the five minutes that a kubelet may wait before it tries again.
	failureMemory = 10 * time.Minute
	probeInterval = 15 * time.Second
	maxFailures   = 64
)

// health remembers the blobs that could not be had. A client chooses between mirror and source
// once, at the manifest, so manifests are refused meanwhile and its next try goes to the source.
type health struct {
	mu      sync.Mutex
	failing map[object]time.Time
	probed  time.Time
	warned  time.Time
}

func (c *Cache) noteFetch(o object, err error) {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	_, known := h.failing[o]
	switch {
	case err == nil:
		delete(h.failing, o)
	case errors.Is(err, registry.ErrNotFound), errors.Is(err, context.Canceled):
	case o.kind == blobs && !errors.Is(err, errUnstored):
		if h.failing == nil {
			h.failing = map[object]time.Time{}
		}
		if !known && len(h.failing) < maxFailures {
			h.failing[o] = time.Now()
			c.log.Warn("a blob failed; sending nodes to the source for what is not cached", "blob", o, "error", err)
		}
	case time.Since(h.warned) > time.Minute:
		h.warned = time.Now()
		c.log.Warn("not cached", "object", o, "error", err)
	}
}

// sick says whether blobs are failing. If so it tries them again, in the background.
func (c *Cache) sick() bool {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.failing, func(_ object, since time.Time) bool { return time.Since(since) > failureMemory })
	if len(h.failing) > 0 && time.Since(h.probed) > probeInterval {
		// No other probe starts while this one runs.
		h.probed = time.Now().Add(failureMemory)
		c.mu.Lock()
		defer c.mu.Unlock()
		if failing := maps.Clone(h.failing); c.life.Err() == nil {
			c.working.Go(func() { c.probe(failing) })
		}
	}
	return len(h.failing) > 0
}

func (c *Cache) probe(failing map[object]time.Time) {
	for o := range failing {
		if c.read(c.life, o, func(io.Reader) error { return nil }) != nil {
			break
		}
		c.noteFetch(o, nil)
	}
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	c.health.probed = time.Now()
}
