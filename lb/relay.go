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

// drainTimeout is how long a peer has to read the remaining data after the other peer has disconnected.
const drainTimeout = 30 * time.Second

type buffer [32 << 10]byte

// relay copies data between connections. Unlike io.Copy, which keeps a pipe open in each direction for the life of
// the connection, it uses no pipe or buffer while a connection is idle.
type relay struct{ buffers sync.Pool }

// proxy copies data in both directions until both are finished, then closes the backend connection.
func (r *relay) proxy(ctx context.Context, client, backend *net.TCPConn) {
	defer backend.Close()
	defer context.AfterFunc(ctx, func() { backend.Close() })()
	var upload sync.WaitGroup
	upload.Go(func() { r.copy(backend, client) })
	r.copy(client, backend)
	upload.Wait()
}

func (r *relay) copy(dst, src *net.TCPConn) {
	from := newSocket(src, &r.buffers)
	to := newSocket(dst, &r.buffers)
	var err error
	for {
		var buf *buffer
		var n int
		buf, n, err = from.read()
		if err != nil {
			break
		}
		err = to.write(buf[:n])
		r.buffers.Put(buf)
		if err == nil && n == len(buf) {
			err = spliceQueued(dst, src, from.raw)
		}
		if err != nil {
			// dst has disconnected, but data that it sent earlier, such as an HTTP error, must still reach src.
			_ = src.SetWriteDeadline(time.Now().Add(drainTimeout))
			return
		}
	}
	if errors.Is(err, io.EOF) {
		_ = dst.CloseWrite()
		return
	}
	// src has failed, so stop the copy in the other direction too.
	dst.Close()
}

// spliceQueued copies bulk data inside the kernel. It copies only data that has already arrived, so the pipe from
// package net's pool is never in use while src is idle.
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
