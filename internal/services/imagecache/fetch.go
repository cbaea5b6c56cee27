package imagecache

import (
	"errors"
	"io"
	"time"
)

const followInterval = 20 * time.Millisecond

// fetch brings an object into the store. Where another process is doing that it follows
// the file as it grows, and takes over if that process ends.
func (c *Cache) fetch(f *flight, o object) (err error) {
	name := o.name()
	if f.file, err = c.store.partial(name); err != nil {
		return err
	}
	if err := c.follow(f, o); err != nil {
		return err
	}
	defer unlock(f.file)
	switch {
	case c.store.isNamed(f.file, name):
		info, err := f.file.Stat()
		if err == nil {
			f.update(func(p *progress) { p.size = info.Size() })
		}
		return err
	case !c.store.isNamed(f.file, name+partialSuffix):
		return unstored(errors.New("another process gave it up"))
	case c.store.has(name):
		err = unstored(errors.New("another process has just stored it"))
	default:
		err = c.download(f, o)
	}
	// What upstream broke off is worth resuming.
	info, statErr := f.file.Stat()
	if errors.Is(err, errUnstored) || errors.Is(err, errDigest) || err != nil && statErr == nil && info.Size() == 0 {
		_ = c.store.root.Remove(name + partialSuffix)
	}
	return err
}

// follow returns nil once it has the file's lock.
func (c *Cache) follow(f *flight, o object) (err error) {
	size, written, grew := int64(-1), int64(0), time.Now()
	for !tryLock(f.file) {
		if size < 0 {
			if size, err = c.upstream().size(c.life, o); err != nil {
				return err
			}
		}
		if info, err := f.file.Stat(); err == nil && info.Size() > written {
			written, grew = info.Size(), time.Now()
		} else if time.Since(grew) > stallLimit {
			return unstored(errors.New("another process has stalled on it"))
		}
		f.update(func(p *progress) { p.size, p.written = size, written })
		select {
		case <-c.life.Done():
			return c.life.Err()
		case <-time.After(followInterval):
		}
	}
	return nil
}

func (c *Cache) download(f *flight, o object) error {
	sum, limit := newSum(), c.current.Load().Limit
	written, err := io.Copy(sum, f.file)
	if err != nil {
		return unstored(err)
	}
	size := written
	if !sum.matches(o) {
		body, err := c.upstream().open(c.life, o, written)
		if err != nil {
			return err
		}
		defer body.Close()
		size = body.size
		if err := c.store.makeRoom(size-written, limit); err != nil {
			return unstored(err)
		}
		f.update(func(p *progress) { p.size, p.written = size, written })
		if _, err := io.CopyBuffer(io.MultiWriter(f, sum), body, make([]byte, 128<<10)); err != nil {
			return err
		}
	}
	if !sum.matches(o) {
		return errDigest
	}
	if err := c.store.publish(f.file, o.name()); err != nil {
		return unstored(err)
	}
	f.update(func(p *progress) { p.size = size })
	// Fetches side by side each made room for themselves only.
	_ = c.store.makeRoom(0, limit)
	return nil
}
