package imagecache

import (
	"context"
	"os"
	"sync"
)

// transfer is one download into the store. Any number of readers can read it while it is in progress.
type transfer struct {
	// file is set before the first progress update.
	file *os.File

	mu      sync.Mutex
	current progress
	changed chan struct{}
	users   int
}

type progress struct {
	// size is -1 until it is known. written counts the bytes in the file.
	size, written int64
	stored        bool
	err           error
}

// readable returns the number of bytes that readers may read. It withholds the last byte until the digest is
// verified, so that no client receives the whole of a corrupt object.
func (p progress) readable() int64 {
	if p.stored {
		return p.size
	}
	return min(p.written, p.size-1)
}

// joinTransfer returns the object's transfer, and starts one if there is none. The caller must call release on it.
func (c *Cache) joinTransfer(o object) *transfer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.transfers[o.name()]; f != nil {
		f.update(func(*progress) { f.users++ })
		return f
	}
	f := &transfer{current: progress{size: -1, err: c.ctx.Err()}, changed: make(chan struct{}), users: 2}
	if f.current.err != nil {
		return f
	}
	c.transfers[o.name()] = f
	c.background.Go(func() {
		defer f.release()
		err := c.fetch(f, o)
		c.mu.Lock()
		delete(c.transfers, o.name())
		c.mu.Unlock()
		c.recordFetchResult(o, err)
		f.update(func(p *progress) {
			p.stored = err == nil
			p.err = err
		})
	})
	return f
}

func (c *Cache) fetching() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.transfers) > 0
}

func (f *transfer) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users--
	if f.users == 0 && f.file != nil {
		f.file.Close()
	}
}

func (f *transfer) update(change func(*progress)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.current)
	close(f.changed)
	f.changed = make(chan struct{})
}

// await waits until enough returns true for the transfer's progress. It returns an error if the transfer fails
// first.
func (f *transfer) await(ctx context.Context, enough func(progress) bool) (progress, error) {
	for {
		f.mu.Lock()
		now := f.current
		changed := f.changed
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

// Write appends to the file and notifies the readers.
func (f *transfer) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.update(func(p *progress) { p.written += int64(n) })
	if err != nil {
		return n, notStoredError(err)
	}
	return n, nil
}
