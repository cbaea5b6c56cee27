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

// maxResumes bounds the new connections in a row that gain no byte.
const maxResumes = 2

// body is an object on its way from upstream. It notices a stall, and resumes after a break.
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
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	response, err := u.ask(ctx, http.MethodHead, o, 0)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.ContentLength < 0 {
		return 0, errors.New("the registry does not tell its size")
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
	b.content, b.cancel = http.NoBody, cancel
	b.watchdog = time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("no data for %s", stallLimit)) })
	defer b.watchdog.Stop()
	response, err := b.upstream.ask(ctx, http.MethodGet, b.object, b.offset) //nolint:bodyclose // Close does.
	if err != nil {
		return err
	}
	b.content, b.size = response.Body, response.ContentLength
	if response.StatusCode == http.StatusPartialContent {
		b.size += b.offset
	}
	if response.ContentLength < 0 {
		if b.size, err = b.upstream.size(ctx, b.object); err != nil {
			return err
		}
	}
	if b.object.kind == manifests && b.size > maxManifest {
		return errNotManifest
	}
	// A registry may ignore the range.
	for skip := b.offset; response.StatusCode == http.StatusOK && skip > 0 && b.offset <= b.size && err == nil; skip -= 1 << 20 {
		b.watchdog.Reset(stallLimit)
		_, err = io.CopyN(io.Discard, b.content, min(skip, 1<<20))
	}
	return err
}

func (b *body) Read(data []byte) (int, error) {
	if b.offset >= b.size {
		return 0, io.EOF
	}
	for resumes := 0; ; resumes++ {
		// Only the read is timed, so that a slow client or disk is not taken for a stall.
		b.watchdog.Reset(stallLimit)
		n, err := b.content.Read(data[:min(int64(len(data)), b.size-b.offset)])
		b.watchdog.Stop()
		if b.offset += int64(n); n > 0 || err == nil {
			return n, nil
		}
		if resumes == maxResumes || b.ctx.Err() != nil {
			return 0, errors.Join(b.ctx.Err(), errors.New("the transfer broke off: "+registry.WithoutSecrets(err).Error()))
		}
		b.Close()
		if err := b.connect(); err != nil {
			return 0, fmt.Errorf("the transfer broke off: %s", err.Error())
		}
	}
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.content.Close()
}
