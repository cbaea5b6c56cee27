// Package accept takes connections from a listener through errors that pass,
// such as running out of file descriptors.
package accept

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
)

const (
	retryDelay  = 20 * time.Millisecond
	logInterval = time.Minute
)

// Patient wraps a listener so that Accept, called by one goroutine, fails only once it is closed.
func Patient(listener net.Listener, log *slog.Logger) net.Listener {
	return &patient{Listener: listener, log: log}
}

type patient struct {
	net.Listener
	log    *slog.Logger
	logged time.Time
}

func (p *patient) Accept() (net.Conn, error) {
	for {
		conn, err := p.Listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		if time.Since(p.logged) > logInterval {
			p.logged = time.Now()
			p.log.Warn("cannot accept connections; retrying", "error", err)
		}
		time.Sleep(retryDelay)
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
	for source := Patient(listener, log); ; {
		conn, err := source.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
				return nil
			default:
				return err
			}
		}
		handlers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			handle(ctx, conn)
		})
	}
}
