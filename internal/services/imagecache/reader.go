package imagecache

import (
	"context"
	"errors"
	"io"
)

// reader reads an object behind its flight. If that cannot store it, the reader goes on by itself from where it is.
type reader struct {
	ctx          context.Context
	cache        *Cache
	object       object
	flight       *flight
	size, offset int64
	direct       io.ReadCloser
}

func (r *reader) learnSize() error {
	now, err := r.flight.await(r.ctx, func(p progress) bool { return p.size >= 0 })
	if r.size = now.size; errors.Is(err, errUnstored) {
		return r.goDirect()
	}
	return err
}

func (r *reader) goDirect() error {
	if file, err := r.cache.store.use(r.object.name()); err == nil {
		r.direct = file
		if r.size, err = file.Seek(0, io.SeekEnd); err == nil {
			_, err = file.Seek(r.offset, io.SeekStart)
		}
		return err
	}
	body, err := r.cache.upstream().open(r.ctx, r.object, r.offset)
	if err == nil {
		r.direct, r.size = body, body.size
	}
	return r.noted(err)
}

func (r *reader) Read(data []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if r.direct == nil {
		now, err := r.flight.await(r.ctx, func(p progress) bool { return p.readable() > r.offset })
		if err == nil {
			n, err := r.flight.file.ReadAt(data[:min(int64(len(data)), now.readable()-r.offset)], r.offset)
			r.offset += int64(n)
			return n, err
		}
		if errors.Is(err, errUnstored) {
			err = r.goDirect()
		}
		if err != nil {
			return 0, err
		}
	}
	n, err := r.direct.Read(data)
	r.offset += int64(n)
	return n, r.noted(err)
}

// noted counts a failure against the cache's health, unless the client has left.
func (r *reader) noted(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && r.ctx.Err() == nil {
		r.cache.noteFetch(r.object, err)
	}
	return err
}

// Seek takes its end for granted, which is how http.ServeContent asks for the size.
func (r *reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekEnd:
		return r.size, nil
	case io.SeekCurrent:
		offset += r.offset
	}
	if offset != r.offset && r.direct != nil {
		r.direct.Close()
		r.direct = nil
	}
	r.offset = offset
	return offset, nil
}

func (r *reader) Close() error {
	if r.direct != nil {
		r.direct.Close()
	}
	r.flight.leave()
	return nil
}
