package lb

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

const (
	failuresToGoDown = 3
	// A busy API server may respond slowly, but a failed one must be removed within 30 seconds.
	checkTimeout = 5 * time.Second
)

// check probes one backend until ctx ends.
func (b *Balancer) check(ctx context.Context, m member) {
	// Reuse the connection. A TLS handshake every second would be most of an idle load balancer's work.
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true},
		TLSHandshakeTimeout: checkTimeout,
	}
	defer transport.CloseIdleConnections()
	for failures := 0; ; {
		p := b.pool.Load()
		next := time.After(p.Interval)
		err := probe(ctx, transport, m.Address, p.ReadyPath)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			failures = 0
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			// The load balancer ran out of file descriptors, which is not a failure of the backend.
		default:
			failures++
		}
		b.updateHealth(m, err, failures)
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
	}
}

func (b *Balancer) updateHealth(m member, err error, failures int) {
	was := m.health.Load()
	up := err == nil || (was.up && failures < failuresToGoDown)
	now := &health{up: up, since: was.since, err: err}
	if now.up != was.up {
		now.since = time.Now()
		if now.up {
			b.log.Info("backend is up", "backend", m.Name)
		} else {
			b.log.Warn("backend is down", "backend", m.Name, "error", err)
		}
	}
	m.health.Store(now)
}

func probe(ctx context.Context, transport *http.Transport, address netip.AddrPort, readyPath string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if readyPath == "" {
		conn, err := transport.DialContext(ctx, "tcp", address.String())
		if err != nil {
			return err
		}
		return conn.Close()
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address.String()+readyPath, nil)
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s returned HTTP %d", readyPath, resp.StatusCode)
	}
	return nil
}
