package lb

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// drainTimeout is how long a peer has to take the last bytes of one that has gone.
const drainTimeout = 30 * time.Second

type buffer [32 << 10]byte

// relay copies between connections. An io.Copy would hold a pipe for each direction
// for as long as the connection lives; a relay holds neither pipe nor buffer while it waits.
type relay struct{ buffers sync.Pool }

// join copies both ways until both have ended, then closes the backend.
func (r *relay) join(ctx context.Context, client, backend *net.TCPConn) {
	defer backend.Close()
	defer context.AfterFunc(ctx, func() { backend.Close() })()
	var upload sync.WaitGroup
	upload.Go(func() { r.copy(backend, client) })
	r.copy(client, backend)
	upload.Wait()
}

func (r *relay) copy(dst, src *net.TCPConn) {
	from, to := newSocket(src, &r.buffers), newSocket(dst, &r.buffers)
	var err error
	for {
		var buf *buffer
		var n int
		if buf, n, err = from.read(); err != nil {
			break
		}
		err = to.write(buf[:n])
		r.buffers.Put(buf)
		if err == nil && n == len(buf) {
			err = spliceQueued(dst, src, from.raw)
		}
		if err != nil {
			// dst has gone, but what it sent first, such as an HTTP error, must still arrive.
			_ = src.SetWriteDeadline(time.Now().Add(drainTimeout))
			return
		}
	}
	if errors.Is(err, io.EOF) {
		_ = dst.CloseWrite()
		return
	}
	// src is broken, so the other direction has nobody to write to.
	dst.Close()
}

// spliceQueued moves bulk data inside the kernel. It asks only for what has
// already arrived, so the pipe that package net lends is never held while src is idle.
func spliceQueued(dst, src *net.TCPConn, raw syscall.RawConn) error {
	for {
		queued := 0
		_ = raw.Control(func(fd uintptr) { queued, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ) })
		if queued < len(buffer{}) {
			return nil
		}
		if _, err := io.CopyN(dst, src, int64(queued)); err != nil {
			return err
		}
	}
}
