package serve

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/upikit/upikit/internal/accept"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/statuspage"
	"github.com/upikit/upikit/report"
)

// servePage serves the status page until ctx ends. The nodes do not need it, so a failure is only logged.
func (s *servers) servePage(ctx context.Context, ports *ports) {
	if ports.pageErr != nil {
		s.log.Warn("cannot start the status page", "error", ports.pageErr, "remedy", report.Classify(ports.pageErr, report.KindHost).Remedy)
		return
	}
	s.servePageOn(ctx, ports.tcp[layout.PortStatusPage])
}

func (s *servers) servePageOn(ctx context.Context, listener *net.TCPListener) {
	log := s.log.With("port", layout.PortStatusPage)
	page := statuspage.New(statuspage.Source{Domain: s.domain, Observe: s.observe, Report: s.report})
	page.Handle("/metrics", page.Metrics(s.activity.counters.queries, s.activity.counters.fetches))
	server := &http.Server{
		Handler:        page,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	s.log.Info("serving the status page", "url", "http://"+listener.Addr().String()+"/")
	if err := server.Serve(accept.ForHTTP(server, listener, log)); ctx.Err() == nil {
		log.Warn("the status page has stopped", "error", err)
	}
}

func (s *servers) domain() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cfg.Plan.Domain
}
