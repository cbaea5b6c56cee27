package imagecache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/upikit/upikit/internal/assets/registry"
)

// maxResumes limits the number of consecutive reconnections that receive no data.
const maxResumes = 2

// body is a download of an object from upstream. It detects stalls, and resumes after a broken connection.
type body struct {
	ctx          context.Context
	upstream     *upstream
	object       object
	size, offset int64

	content  io.ReadCloser
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
}

func (u *upstream) size(ctx context.Context, o object) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	response, err := u.request(ctx, http.MethodHead, o, 0)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.ContentLength < 0 {
		return 0, errors.New("the registry did not return a Content-Length header")
	}
	return response.ContentLength, nil
}

func (u *upstream) open(ctx context.Context, o object, offset int64) (*body, error) {
	b := &body{ctx: ctx, upstream: u, object: o, offset: offset}
	if err := b.connect(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *body) connect() error {
	ctx, cancel := context.WithCancelCause(b.ctx)
	b.content = http.NoBody
	b.cancel = cancel
	b.watchdog = time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data received for %s", stallTimeout)) })
	defer b.watchdog.Stop()
	response, err := b.upstream.request(ctx, http.MethodGet, b.object, b.offset) //nolint:bodyclose // b.Close closes the body.
	if err != nil {
		return err
	}
	b.content = response.Body
	b.size = response.ContentLength
	if response.StatusCode == http.StatusPartialContent {
		b.size += b.offset
	}
	if response.ContentLength < 0 {
		b.size, err = b.upstream.size(ctx, b.object)
		if err != nil {
			return err
		}
	}
	if b.object.kind == manifests && b.size > maxManifest {
		return errNotManifest
	}
	// If the registry ignored the Range header, discard the bytes before the offset.
	for skip := b.offset; response.StatusCode == http.StatusOK && skip > 0 && b.offset <= b.size && err == nil; skip -= 1 << 20 {
		b.watchdog.Reset(stallTimeout)
		_, err = io.CopyN(io.Discard, b.content, min(skip, 1<<20))
	}
	return err
}

func (b *body) Read(data []byte) (int, error) {
	if b.offset >= b.size {
		return 0, io.EOF
	}
	for resumes := 0; ; resumes++ {
		// Only the read is timed, so that a slow client or disk is not mistaken for a stall.
		b.watchdog.Reset(stallTimeout)
		n, err := b.content.Read(data[:min(int64(len(data)), b.size-b.offset)])
		b.watchdog.Stop()
		b.offset += int64(n)
		if n > 0 || err == nil {
			return n, nil
		}
		if resumes == maxResumes || b.ctx.Err() != nil {
			return 0, errors.Join(b.ctx.Err(), errors.New("the download was interrupted: "+registry.WithoutSecrets(err).Error()))
		}
		b.Close()
		if err := b.connect(); err != nil {
			return 0, fmt.Errorf("the download was interrupted: %s", err.Error())
		}
	}
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.content.Close()
}
