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
	// failureRetention is longer than the five minutes that a kubelet may wait before it tries again.
	failureRetention = 10 * time.Minute
	probeInterval    = 15 * time.Second
	maxFailures      = 64
)

// health records the blobs that could not be downloaded. A client chooses between the mirror and the source only
// once, when it fetches the manifest. So the cache rejects manifest requests while blobs are failing, and the
// client's next attempt goes to the source.
type health struct {
	mu      sync.Mutex
	failing map[object]time.Time
	probed  time.Time
	warned  time.Time
}

func (c *Cache) recordFetchResult(o object, err error) {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	_, known := h.failing[o]
	switch {
	case err == nil:
		delete(h.failing, o)
	case errors.Is(err, registry.ErrNotFound), errors.Is(err, context.Canceled):
	case o.kind == blobs && !errors.Is(err, errNotStored):
		if h.failing == nil {
			h.failing = map[object]time.Time{}
		}
		if !known && len(h.failing) < maxFailures {
			h.failing[o] = time.Now()
			c.log.Warn("cannot download a blob; nodes will pull uncached images from the source registry", "blob", o, "error", err)
		}
	case time.Since(h.warned) > time.Minute:
		h.warned = time.Now()
		c.log.Warn("cannot cache an object", "object", o, "error", err)
	}
}

// unhealthy reports whether blob downloads are failing. If they are, it retries them in the background.
func (c *Cache) unhealthy() bool {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.failing, func(_ object, since time.Time) bool { return time.Since(since) > failureRetention })
	if len(h.failing) > 0 && time.Since(h.probed) > probeInterval {
		// No other probe starts while this one runs.
		h.probed = time.Now().Add(failureRetention)
		c.mu.Lock()
		defer c.mu.Unlock()
		if failing := maps.Clone(h.failing); c.ctx.Err() == nil {
			c.background.Go(func() { c.probe(failing) })
		}
	}
	return len(h.failing) > 0
}

func (c *Cache) probe(failing map[object]time.Time) {
	for o := range failing {
		if c.read(c.ctx, o, func(io.Reader) error { return nil }) != nil {
			break
		}
		c.recordFetchResult(o, nil)
	}
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	c.health.probed = time.Now()
}
