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

// pipe runs produce and consume on two goroutines. A failure of the
// producer's own comes first, since it is the cause of the consumer's.
func pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		w.CloseWithError(err)
		produced <- err
	}()
	// The buffer takes a whole write at once, which frees the producer to go on.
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

// badContent is a fault of the bytes themselves, and not of the network or the disk.
type badContent struct{ reason string }

func (b *badContent) Error() string { return b.reason }

func badf(format string, args ...any) error { return &badContent{fmt.Sprintf(format, args...)} }

// damaged blames a decoder's error on its input, unless the fault was this host's.
func damaged(err error) error {
	_, disk := errors.AsType[*fs.PathError](err)
	if err == nil || disk || errors.Is(err, errReaderDone) {
		return err
	}
	return badf("the file is damaged: %v", err)
}
