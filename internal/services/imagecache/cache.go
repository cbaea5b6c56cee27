// Package imagecache is a read-only pull-through registry for a release's images. Several
// processes share its store. Whatever goes wrong with the store, content is passed through.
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

// DefaultLimit is the store's size limit, in bytes, where none is set.
const DefaultLimit = 60 << 30

// Limit is the store's size limit in bytes, for a setting in GiB that may be 0.
func Limit(gib int) int64 { return cmp.Or(int64(gib)<<30, DefaultLimit) }

// Settings are what can change while a Cache runs.
type Settings struct {
	// Repositories are those that ServeHTTP answers for.
	Repositories []string
	Limit        int64
	Pulling      installconfig.Pulling
}

// Cache reads images through a Store.
type Cache struct {
	store   *Store
	log     *slog.Logger
	current atomic.Pointer[configured]
	health  health
	retries retries

	// Fetches outlive the requests that began them, and end with life.
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	flights map[string]*flight
}

type configured struct {
	Settings
	upstream *upstream
}

// New makes a cache. With a nil store it keeps nothing.
func New(store *Store, settings Settings, log *slog.Logger) *Cache {
	c := &Cache{store: store, log: log, flights: map[string]*flight{}}
	c.life, c.end = context.WithCancel(context.Background())
	c.Update(settings)
	return c
}

// Update changes the settings, and cuts no transfer.
func (c *Cache) Update(settings Settings) {
	c.current.Store(&configured{settings, newUpstream(settings.Pulling)})
}

// Close ends the fetches. What they had so far stays, to be resumed.
func (c *Cache) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.working.Wait()
	c.upstream().client.Close()
}

func (c *Cache) upstream() *upstream { return c.current.Load().upstream }

// open gives an object from the store or, as it arrives, from upstream.
func (c *Cache) open(ctx context.Context, o object) (io.ReadSeekCloser, error) {
	if file, err := c.store.use(o.name()); err == nil {
		return file, nil
	}
	r := &reader{ctx: ctx, cache: c, object: o, flight: c.join(o)}
	if err := r.learnSize(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// keep returns once the object is in the store.
func (c *Cache) keep(ctx context.Context, o object) error {
	if file, err := c.store.use(o.name()); err == nil {
		return file.Close()
	}
	f := c.join(o)
	defer f.leave()
	_, err := f.await(ctx, func(p progress) bool { return p.kept })
	if errors.Is(err, errUnstored) && c.store.has(o.name()) {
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
