package imagecache

import (
	"errors"
	"io"
	"time"
)

const followInterval = 20 * time.Millisecond

// fetch downloads an object into the store. If another process is already downloading it, fetch follows the file
// as it grows, and takes over if that process exits.
func (c *Cache) fetch(f *transfer, o object) (err error) {
	name := o.name()
	f.file, err = c.store.openPartial(name)
	if err != nil {
		return err
	}
	if err := c.followUntilLocked(f, o); err != nil {
		return err
	}
	defer unlock(f.file)
	switch {
	case c.store.hasName(f.file, name):
		info, err := f.file.Stat()
		if err == nil {
			f.update(func(p *progress) { p.size = info.Size() })
		}
		return err
	case !c.store.hasName(f.file, name+partialSuffix):
		return notStoredError(errors.New("another process abandoned the download"))
	case c.store.has(name):
		err = notStoredError(errors.New("another process has just stored it"))
	default:
		err = c.download(f, o)
	}
	// Keep the partial file only if the download can be resumed from it.
	info, statErr := f.file.Stat()
	failedEmpty := err != nil && statErr == nil && info.Size() == 0
	if errors.Is(err, errNotStored) || errors.Is(err, errDigest) || failedEmpty {
		_ = c.store.root.Remove(name + partialSuffix)
	}
	return err
}

// followUntilLocked reports the progress of another process's download, and returns nil when it gets the file's
// lock.
func (c *Cache) followUntilLocked(f *transfer, o object) (err error) {
	size := int64(-1)
	written := int64(0)
	lastGrowth := time.Now()
	for !tryLock(f.file) {
		if size < 0 {
			size, err = c.upstream().size(c.ctx, o)
			if err != nil {
				return err
			}
		}
		if info, err := f.file.Stat(); err == nil && info.Size() > written {
			written = info.Size()
			lastGrowth = time.Now()
		} else if time.Since(lastGrowth) > stallTimeout {
			return notStoredError(errors.New("the download by another process has stalled"))
		}
		f.update(func(p *progress) {
			p.size = size
			p.written = written
		})
		select {
		case <-c.ctx.Done():
			return c.ctx.Err()
		case <-time.After(followInterval):
		}
	}
	return nil
}

func (c *Cache) download(f *transfer, o object) error {
	sum := newSum()
	limit := c.current.Load().Limit
	written, err := io.Copy(sum, f.file)
	if err != nil {
		return notStoredError(err)
	}
	size := written
	if !sum.matches(o) {
		body, err := c.upstream().open(c.ctx, o, written)
		if err != nil {
			return err
		}
		defer body.Close()
		size = body.size
		if err := c.store.evict(size-written, limit); err != nil {
			return notStoredError(err)
		}
		f.update(func(p *progress) {
			p.size = size
			p.written = written
		})
		if _, err := io.CopyBuffer(io.MultiWriter(f, sum), body, make([]byte, 128<<10)); err != nil {
			return err
		}
	}
	if !sum.matches(o) {
		return errDigest
	}
	if err := c.store.publish(f.file, o.name()); err != nil {
		return notStoredError(err)
	}
	f.update(func(p *progress) { p.size = size })
	// Enforce the limit again, because each concurrent fetch freed space only for its own object.
	_ = c.store.evict(0, limit)
	return nil
}
