package imagecache

import (
	"context"
	"errors"
	"io"
)

// reader reads an object while a transfer downloads it. If the transfer cannot store the object, the reader
// continues from its current offset with a direct download.
type reader struct {
	ctx          context.Context
	cache        *Cache
	object       object
	transfer     *transfer
	size, offset int64
	direct       io.ReadCloser
}

func (r *reader) waitForSize() error {
	now, err := r.transfer.await(r.ctx, func(p progress) bool { return p.size >= 0 })
	r.size = now.size
	if errors.Is(err, errNotStored) {
		return r.openDirect()
	}
	return err
}

func (r *reader) openDirect() error {
	if file, err := r.cache.store.openAndTouch(r.object.name()); err == nil {
		r.direct = file
		r.size, err = file.Seek(0, io.SeekEnd)
		if err == nil {
			_, err = file.Seek(r.offset, io.SeekStart)
		}
		return err
	}
	body, err := r.cache.upstream().open(r.ctx, r.object, r.offset)
	if err == nil {
		r.direct = body
		r.size = body.size
	}
	return r.recordFailure(err)
}

func (r *reader) Read(data []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if r.direct == nil {
		now, err := r.transfer.await(r.ctx, func(p progress) bool { return p.readable() > r.offset })
		if err == nil {
			n, err := r.transfer.file.ReadAt(data[:min(int64(len(data)), now.readable()-r.offset)], r.offset)
			r.offset += int64(n)
			return n, err
		}
		if errors.Is(err, errNotStored) {
			err = r.openDirect()
		}
		if err != nil {
			return 0, err
		}
	}
	n, err := r.direct.Read(data)
	r.offset += int64(n)
	return n, r.recordFailure(err)
}

// recordFailure records err in the cache's health, unless the client has disconnected. It returns err.
func (r *reader) recordFailure(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && r.ctx.Err() == nil {
		r.cache.recordFetchResult(r.object, err)
	}
	return err
}

// Seek sets the offset. For io.SeekEnd it only returns the size, because that is all that http.ServeContent uses
// it for.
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
	r.transfer.release()
	return nil
}
