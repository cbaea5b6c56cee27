package dns

import (
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/accept"
)

const (
	// tcpTimeout is how long a TCP client may take to send a query or to read an answer.
	tcpTimeout = 10 * time.Second
	// maxQuerySize is much larger than any real query.
	maxQuerySize = 4096
)

// Server answers DNS queries over UDP and TCP.
type Server struct {
	log     *slog.Logger
	current atomic.Pointer[settings]
}

type settings struct {
	Config
	zone *zone
}

// New validates the config and creates a Server.
func New(cfg Config, log *slog.Logger) (*Server, error) {
	s := &Server{log: log}
	if err := s.Update(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Update applies a new config. If it returns an error, the old config stays in effect.
func (s *Server) Update(cfg Config) error {
	zone, err := newZone(cfg)
	if err != nil {
		return err
	}
	cfg.Upstreams = slices.Clone(cfg.Upstreams)
	s.current.Store(&settings{cfg, zone})
	return nil
}

// Serve answers queries on both sockets until ctx is done, then closes them and returns nil.
func (s *Server) Serve(ctx context.Context, udp *net.UDPConn, tcp *net.TCPListener) error {
	group, ctx := errgroup.WithContext(ctx)
	upstream := newForwarder(udp.LocalAddr().(*net.UDPAddr).AddrPort())
	group.Go(func() error {
		<-ctx.Done()
		udp.Close()
		return nil
	})
	datagrams := &udpServer{Server: s, conn: udp, upstream: upstream, group: group}
	group.Go(func() error { return datagrams.serve(ctx) })
	group.Go(func() error {
		return accept.Each(ctx, tcp, s.log, func(ctx context.Context, conn net.Conn) { s.serveTCP(ctx, conn, upstream) })
	})
	return group.Wait()
}

func (s *Server) serveTCP(ctx context.Context, conn net.Conn, upstream *forwarder) {
	for {
		_ = conn.SetReadDeadline(time.Now().Add(tcpTimeout))
		var length uint16
		if binary.Read(conn, binary.BigEndian, &length) != nil || length > maxQuerySize {
			return
		}
		packet := make([]byte, length)
		if _, err := io.ReadFull(conn, packet); err != nil {
			return
		}
		x := s.current.Load().startExchange(packet, "tcp", conn.RemoteAddr().(*net.TCPAddr).AddrPort())
		if x == nil {
			return
		}
		if x.forwarded && upstream.acquireSlot(x) {
			upstream.resolve(ctx, x)
		}
		_ = conn.SetWriteDeadline(time.Now().Add(tcpTimeout))
		if _, err := (&dns.Conn{Conn: conn}).Write(x.finish()); err != nil {
			return
		}
	}
}
