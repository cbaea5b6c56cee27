package httpserve

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/upikit/upikit/internal/accept"
)

const (
	// requestTimeout is how long a client may take to send a request.
	requestTimeout = 10 * time.Second
	// stallTimeout is how long a client may go without reading any data. The download as a whole has no time
	// limit.
	stallTimeout = 30 * time.Second
)

// Server handles GET and HEAD requests, including range requests.
type Server struct {
	log     *slog.Logger
	current atomic.Pointer[routes]
}

type routes struct {
	files   map[string]*route
	allow   func(netip.Addr) bool
	onFetch func(Fetch)
}

type route struct {
	File
	// warned prevents a client's retries from logging the same warning again.
	warned atomic.Bool
}

// New creates a Server.
func New(cfg Config, log *slog.Logger) *Server {
	s := &Server{log: log}
	s.Update(cfg)
	return s
}

// Update applies a new config. Downloads in progress continue.
func (s *Server) Update(cfg Config) {
	next := &routes{files: map[string]*route{}, allow: cfg.Allow, onFetch: cfg.OnFetch}
	for _, file := range cfg.Files {
		next.files[file.Path] = &route{File: file}
	}
	s.current.Store(next)
}

// Serve handles requests until ctx is done, then closes the listener and every connection and returns nil.
func (s *Server) Serve(ctx context.Context, listener *net.TCPListener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	var open atomic.Int64
	server := &http.Server{
		Handler:        http.HandlerFunc(s.handle),
		ReadTimeout:    requestTimeout,
		WriteTimeout:   stallTimeout,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
				open.Add(1)
			case http.StateClosed:
				open.Add(-1)
				connections.Done()
			}
		},
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	err := server.Serve(accept.WithRetry(listener, &open, s.log))
	if ctx.Err() == nil {
		return err
	}
	return nil
}
