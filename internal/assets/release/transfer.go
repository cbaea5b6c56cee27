package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
)

var errChanged = errors.New("the file on the server changed or could not be resumed")

// transfer copies a URL's bytes from an offset on, over as many connections as that takes.
type transfer struct {
	web *client
	url *url.URL
	// checked says that a checksum will expose halves of two different files.
	checked bool
	// validatorPath keeps the server's name for this version of the file between runs.
	validatorPath string
	offset        int64
	meter         *meter
}

func (t *transfer) copyTo(ctx context.Context, w io.Writer) error {
	for failures := 1; ; failures++ {
		before := t.offset
		sink := &errorWriter{w: w}
		err := t.attempt(ctx, sink)
		if err == nil || sink.err != nil || errors.Is(err, errChanged) {
			return err
		}
		if t.offset > before {
			failures = 1
		}
		if err := t.web.pause(ctx, t.url, failures, err); err != nil {
			return err
		}
	}
}

func (t *transfer) attempt(ctx context.Context, w io.Writer) error {
	header := http.Header{}
	if t.offset > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", t.offset))
	}
	response, err := t.web.get(ctx, t.url, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	var start int64
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusPartialContent:
		if _, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-", &start); err != nil || start > t.offset {
			return errChanged
		}
	case http.StatusRequestedRangeNotSatisfiable:
		if t.checked && response.Header.Get("Content-Range") == fmt.Sprintf("bytes */%d", t.offset) {
			return nil
		}
		return errChanged
	default:
		return statusError(response.StatusCode)
	}
	if err := t.checkVersion(response.Header); err != nil {
		return err
	}
	total := totalSize(response)
	if total > 0 && total < t.offset {
		return errChanged
	}
	t.meter.expect(total)
	// A server that knows no ranges starts again from the top.
	if _, err := io.CopyN(io.Discard, response.Body, t.offset-start); err != nil {
		return err
	}
	n, err := io.CopyBuffer(w, response.Body, make([]byte, chunkSize))
	t.offset += n
	if err == nil && t.offset < total {
		return io.ErrUnexpectedEOF
	}
	return err
}

// checkVersion keeps a file with no checksum from being joined to part of an older one.
func (t *transfer) checkVersion(header http.Header) error {
	if t.checked {
		return nil
	}
	validator := cmp.Or(header.Get("ETag"), header.Get("Last-Modified"))
	if t.offset == 0 {
		return os.WriteFile(t.validatorPath, []byte(validator), 0o600)
	}
	if known, _ := os.ReadFile(t.validatorPath); validator == "" || string(known) != validator {
		return errChanged
	}
	return nil
}

// totalSize is the whole file's length, or 0 if the server does not say.
func totalSize(response *http.Response) int64 {
	if response.StatusCode == http.StatusOK {
		return max(response.ContentLength, 0)
	}
	var total int64
	_, size, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
	_, _ = fmt.Sscan(size, &total)
	return total
}

// errorWriter tells a failure to write from a failure to read.
type errorWriter struct {
	w   io.Writer
	err error
}

func (e *errorWriter) Write(p []byte) (n int, err error) {
	n, e.err = e.w.Write(p)
	return n, e.err
}
