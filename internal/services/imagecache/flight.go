package imagecache

import (
	"context"
	"os"
	"sync"
)

// flight is one fetch into the store, which any number of readers follow.
type flight struct {
	// file is set before the first progress.
	file *os.File

	mu      sync.Mutex
	now     progress
	changed chan struct{}
	users   int
}

type progress struct {
	// size is -1 until it is known. written counts the bytes in the file.
	size, written int64
	kept          bool
	err           error
}

// readable holds the last byte back, so that nobody gets all of an object that fails its digest.
func (p progress) readable() int64 {
	if p.kept {
		return p.size
	}
	return min(p.written, p.size-1)
}

// join gives the object's flight, and starts it if there is none. The caller must leave it.
func (c *Cache) join(o object) *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.flights[o.name()]; f != nil {
		f.update(func(*progress) { f.users++ })
		return f
	}
	f := &flight{now: progress{size: -1, err: c.life.Err()}, changed: make(chan struct{}), users: 2}
	if f.now.err != nil {
		return f
	}
	c.flights[o.name()] = f
	c.working.Go(func() {
		defer f.leave()
		err := c.fetch(f, o)
		c.mu.Lock()
		delete(c.flights, o.name())
		c.mu.Unlock()
		c.noteFetch(o, err)
		f.update(func(p *progress) { p.kept, p.err = err == nil, err })
	})
	return f
}

func (c *Cache) fetching() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.flights) > 0
}

func (f *flight) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users == 0 && f.file != nil {
		f.file.Close()
	}
}

func (f *flight) update(change func(*progress)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.now)
	close(f.changed)
	f.changed = make(chan struct{})
}

// await returns once the flight has come far enough, or with the reason why it never will.
func (f *flight) await(ctx context.Context, enough func(progress) bool) (progress, error) {
	for {
		f.mu.Lock()
		now, changed := f.now, f.changed
		f.mu.Unlock()
		if enough(now) {
			return now, nil
		} else if now.err != nil {
			return now, now.err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// Write adds to the file, and tells the readers.
func (f *flight) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.update(func(p *progress) { p.written += int64(n) })
	if err != nil {
		return n, unstored(err)
	}
	return n, nil
}
