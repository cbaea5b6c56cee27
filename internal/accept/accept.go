// Package accept takes connections from a listener through errors that pass,
// such as running out of file descriptors.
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

const (
	retryDelay  = 20 * time.Millisecond
	logInterval = time.Minute
)

// Patient wraps a listener so that Accept, called by one goroutine, fails only once it is closed.
// The caller counts its connections in open. One that Crowds the process is closed at once.
func Patient(listener net.Listener, open *atomic.Int64, log *slog.Logger) net.Listener {
	return &patient{Listener: listener, open: open, log: log}
}

// ForHTTP is Patient for an HTTP server, whose ConnState it sets to do the counting.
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
	return Patient(listener, &open, log)
}

type patient struct {
	net.Listener
	open   *atomic.Int64
	log    *slog.Logger
	logged time.Time
}

func (p *patient) Accept() (net.Conn, error) {
	for {
		conn, err := p.Listener.Accept()
		switch {
		case err == nil && Crowds(conn, p.open.Load()):
			conn.Close()
			p.warn("short of file descriptors; turning new connections away", "open", p.open.Load())
		case err == nil, errors.Is(err, net.ErrClosed):
			return conn, err
		default:
			p.warn("cannot accept connections; retrying", "error", err)
			time.Sleep(retryDelay)
		}
	}
}

func (p *patient) warn(message string, args ...any) {
	if time.Since(p.logged) > logInterval {
		p.logged = time.Now()
		p.log.Warn(message, args...)
	}
}

// Each handles every connection in its own goroutine and then closes it. When ctx
// ends it closes the listener and the connections, awaits the handlers and returns nil.
func Each(ctx context.Context, listener net.Listener, log *slog.Logger, handle func(context.Context, net.Conn)) error {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { listener.Close() })
	var open atomic.Int64
	for source := Patient(listener, &open, log); ; {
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
