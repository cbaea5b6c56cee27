// Package accept accepts connections from a listener and retries after temporary errors, such as running out of
// file descriptors.
package accept

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const retryDelay = 20 * time.Millisecond

// WithRetry wraps a listener so that Accept fails only after the listener is closed. Only one goroutine may call
// Accept. The caller keeps the number of open connections in open. A new connection is closed immediately if
// ShouldDrop reports true for it.
func WithRetry(listener net.Listener, open *atomic.Int64, log *slog.Logger) net.Listener {
	return &retryListener{Listener: listener, open: open, warnings: NewWarnings(log)}
}

// ForHTTP is like WithRetry for an HTTP server. It sets server.ConnState to count the open connections.
func ForHTTP(server *http.Server, listener net.Listener, log *slog.Logger) net.Listener {
	var open atomic.Int64
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed:
			open.Add(-1)
		}
	}
	return WithRetry(listener, &open, log)
}

type retryListener struct {
	net.Listener
	open     *atomic.Int64
	warnings *Warnings
}

func (p *retryListener) Accept() (net.Conn, error) {
	for {
		conn, err := p.Listener.Accept()
		switch {
		case err == nil && shouldDropConn(conn, p.open.Load()):
			conn.Close()
			p.warnings.Dropped(p.open.Load())
		case err == nil, errors.Is(err, net.ErrClosed):
			return conn, err
		default:
			p.warnings.Failed(err)
			time.Sleep(retryDelay)
		}
	}
}

// Each handles each connection in its own goroutine and then closes it. When ctx is done, it closes the listener
// and the connections, waits for the handlers and returns nil.
func Each(ctx context.Context, listener net.Listener, log *slog.Logger, handle func(context.Context, net.Conn)) error {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { listener.Close() })
	var open atomic.Int64
	for source := WithRetry(listener, &open, log); ; {
		conn, err := source.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
				return nil
			default:
				return err
			}
		}
		open.Add(1)
		handlers.Go(func() {
			defer open.Add(-1)
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			handle(ctx, conn)
		})
	}
}
