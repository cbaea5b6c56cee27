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

var errChanged = errors.New("the download could not be resumed, or the file changed on the server")

// transfer downloads a URL from an offset, and reconnects as often as necessary.
type transfer struct {
	web *client
	url *url.URL
	// hasChecksum is true if a checksum will detect a download that mixes two versions of the file.
	hasChecksum bool
	// validatorPath is the file that stores the server's ETag or Last-Modified value between runs.
	validatorPath string
	offset        int64
	progressMeter *progressMeter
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
		if err := t.web.waitToRetry(ctx, t.url, failures, err); err != nil {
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
		if t.hasChecksum && response.Header.Get("Content-Range") == fmt.Sprintf("bytes */%d", t.offset) {
			return nil
		}
		return errChanged
	default:
		return responseError(response)
	}
	if err := t.checkVersion(response.Header); err != nil {
		return err
	}
	total := totalSize(response)
	if total > 0 && total < t.offset {
		return errChanged
	}
	t.progressMeter.setTotal(total)
	// A server that does not support ranges sends the whole file, so skip the part that is already downloaded.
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

// checkVersion returns errChanged if the file may have changed on the server since the download began. A file with a
// checksum does not need this check.
func (t *transfer) checkVersion(header http.Header) error {
	if t.hasChecksum {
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

// totalSize returns the length of the whole file, or 0 if the server does not send it.
func totalSize(response *http.Response) int64 {
	if response.StatusCode == http.StatusOK {
		return max(response.ContentLength, 0)
	}
	var total int64
	_, size, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
	_, _ = fmt.Sscan(size, &total)
	return total
}

// errorWriter records the last write error, so that the caller can distinguish it from a read error.
type errorWriter struct {
	w   io.Writer
	err error
}

func (e *errorWriter) Write(p []byte) (n int, err error) {
	n, e.err = e.w.Write(p)
	return n, e.err
}
