package release

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

const chunkSize = 1 << 20

var errReaderDone = errors.New("the reader has stopped")

// pipe connects produce to consume, and runs them on two goroutines. If both fail, it returns the producer's error,
// unless the producer failed only because the consumer stopped reading.
func pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		w.CloseWithError(err)
		produced <- err
	}()
	// The buffer accepts a whole write at once, so that the producer can continue.
	consumeErr := consume(bufio.NewReaderSize(r, chunkSize))
	r.CloseWithError(errReaderDone)
	if err := <-produced; err != nil && (consumeErr == nil || !errors.Is(err, errReaderDone)) {
		return err
	}
	return consumeErr
}

func copyUntilDone(ctx context.Context, w io.Writer, r io.Reader) (int64, error) {
	return io.CopyBuffer(w, contextReader{ctx, r}, make([]byte, chunkSize))
}

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// badContent is an error in the file's content, as opposed to a network or disk error.
type badContent struct{ reason string }

func (b *badContent) Error() string { return b.reason }

func badContentf(format string, args ...any) error { return &badContent{fmt.Sprintf(format, args...)} }

// asBadContent converts a decoder's error to a badContent error. It returns disk errors and errReaderDone unchanged.
func asBadContent(err error) error {
	_, disk := errors.AsType[*fs.PathError](err)
	if err == nil || disk || errors.Is(err, errReaderDone) {
		return err
	}
	return badContentf("the file is damaged: %v", err)
}
