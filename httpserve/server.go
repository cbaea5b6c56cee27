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
	// stallTimeout is how long it may take none of the answer. A whole download has no limit.
	stallTimeout = 30 * time.Second
)

// Server answers GET and HEAD, with ranges.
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
	// warned keeps a client's retries from repeating one complaint in the log.
	warned atomic.Bool
}

// New makes a Server.
func New(cfg Config, log *slog.Logger) *Server {
	s := &Server{log: log}
	s.Update(cfg)
	return s
}

// Update puts a new config in force. Downloads in progress go on.
func (s *Server) Update(cfg Config) {
	next := &routes{files: map[string]*route{}, allow: cfg.Allow, onFetch: cfg.OnFetch}
	for _, file := range cfg.Files {
		next.files[file.Path] = &route{File: file}
	}
	s.current.Store(next)
}

// Serve answers until ctx ends, then closes the listener and every connection and returns nil.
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
	err := server.Serve(accept.Patient(listener, &open, s.log))
	if ctx.Err() == nil {
		return err
	}
	return nil
}
