// Package imagecache is a read-only pull-through registry for a release's images. Several processes share its
// store. If the store fails for any reason, content is proxied without being cached.
package imagecache

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/upikit/upikit/installconfig"
)

// DefaultLimit is the store's size limit, in bytes, if none is set.
const DefaultLimit = 60 << 30

// Limit converts a size limit from GiB to bytes. It returns DefaultLimit for 0.
func Limit(gib int) int64 { return cmp.Or(int64(gib)<<30, DefaultLimit) }

// Settings are what can change while a Cache runs.
type Settings struct {
	// Repositories lists the repositories that ServeHTTP serves.
	Repositories []string
	Limit        int64
	Pulling      installconfig.Pulling
}

// Cache reads images through a Store.
type Cache struct {
	store   *Store
	log     *slog.Logger
	current atomic.Pointer[activeSettings]
	health  health
	retries retries

	// Fetches continue after the requests that started them have ended. They stop when ctx is cancelled.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	mu        sync.Mutex
	transfers map[string]*transfer
}

type activeSettings struct {
	Settings
	upstream *upstream
}

// New creates a cache. If store is nil, nothing is cached.
func New(store *Store, settings Settings, log *slog.Logger) *Cache {
	c := &Cache{store: store, log: log, transfers: map[string]*transfer{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.Update(settings)
	return c
}

// Update changes the settings without interrupting any download.
func (c *Cache) Update(settings Settings) {
	c.current.Store(&activeSettings{settings, newUpstream(settings.Pulling)})
}

// Close stops all fetches. Partial downloads are kept, so that they can be resumed.
func (c *Cache) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.background.Wait()
	c.upstream().client.Close()
}

func (c *Cache) upstream() *upstream { return c.current.Load().upstream }

// open returns an object from the store, or streams it from upstream while it is being downloaded.
func (c *Cache) open(ctx context.Context, o object) (io.ReadSeekCloser, error) {
	if file, err := c.store.openAndTouch(o.name()); err == nil {
		return file, nil
	}
	r := &reader{ctx: ctx, cache: c, object: o, transfer: c.joinTransfer(o)}
	if err := r.waitForSize(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// ensureStored downloads an object if necessary, and returns when it is in the store.
func (c *Cache) ensureStored(ctx context.Context, o object) error {
	if file, err := c.store.openAndTouch(o.name()); err == nil {
		return file.Close()
	}
	f := c.joinTransfer(o)
	defer f.release()
	_, err := f.await(ctx, func(p progress) bool { return p.stored })
	if errors.Is(err, errNotStored) && c.store.has(o.name()) {
		return nil
	}
	return err
}

// read passes an object to use, and then checks all of it against its digest.
func (c *Cache) read(ctx context.Context, o object, use func(io.Reader) error) error {
	content, err := c.open(ctx, o)
	if err != nil {
		return err
	}
	defer content.Close()
	sum := newSum()
	if err := use(io.TeeReader(content, sum)); err != nil {
		return err
	}
	if _, err := io.Copy(sum, content); err != nil {
		return err
	}
	if !sum.matches(o) {
		_ = c.store.remove(o.name())
		return errDigest
	}
	return nil
}
