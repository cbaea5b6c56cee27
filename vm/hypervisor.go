package vm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	maxIdleSessions = 4
	// daemonRestartTimeout is how long to wait for a daemon that was reachable before to come back.
	daemonRestartTimeout = 20 * time.Second
	retryInterval        = 100 * time.Millisecond
	maxAttempts          = 3
)

// Hypervisor is a client for one libvirt daemon. It is safe for concurrent use, and reconnects if the daemon restarts.
// It abandons a call when the context ends or the daemon stops responding.
type Hypervisor struct {
	endpoint endpoint

	mu     sync.Mutex
	idle   []*session
	closed bool
}

// Connect connects to the system instance of libvirt on this host or on a remote one. It supports both the monolithic
// daemon and the modular daemons. The URI is qemu:///system, optionally with ?socket=PATH, qemu+ssh://USER@HOST/system
// or qemu+tls://HOST/system.
func Connect(ctx context.Context, uri string) (*Hypervisor, error) {
	endpoint, err := parseURI(uri)
	if err != nil {
		return nil, err
	}
	s, err := endpoint.open(ctx)
	if err != nil {
		return nil, err
	}
	return &Hypervisor{endpoint: endpoint, idle: []*session{s}}, nil
}

// Close closes the connections. Calls in progress finish, and later calls fail.
func (h *Hypervisor) Close() error {
	h.mu.Lock()
	idle := h.idle
	h.idle = nil
	h.closed = true
	h.mu.Unlock()
	for _, s := range idle {
		s.disconnect()
	}
	return nil
}

// call runs a read-only operation with callWithTimeout.
func call[T any](ctx context.Context, h *Hypervisor, what string, op func(*session) (T, error)) (T, error) {
	return callWithTimeout(ctx, h, queryTimeout, what, op)
}

// callWithTimeout runs op on a dedicated connection, because closing the connection is the only way to cancel a libvirt
// call. If the connection is lost, op runs again.
func callWithTimeout[T any](ctx context.Context, h *Hypervisor, limit time.Duration, what string, op func(*session) (T, error)) (T, error) {
	var none T
	for attempt := 1; ; attempt++ {
		s, err := h.acquire(ctx)
		if err != nil {
			return none, fmt.Errorf("%s: %w", what, err)
		}
		result, err := runWithTimeout(ctx, s, limit, op)
		if err == nil {
			h.release(s)
			return result, nil
		}
		if ctx.Err() != nil || errors.Is(err, ErrNotResponding) {
			s.close()
			return none, explain(what, err)
		}
		s.disconnect() // A connection cannot be reused after a failed stream.
		if attempt == maxAttempts || !lostConnection(err) {
			return none, explain(what, err)
		}
	}
}

// do runs a change that has no result with callWithTimeout.
func (h *Hypervisor) do(ctx context.Context, what string, op func(*session) error) error {
	_, err := callWithTimeout(ctx, h, changeTimeout, what, func(s *session) (struct{}, error) { return struct{}{}, op(s) })
	return err
}

func (h *Hypervisor) acquire(ctx context.Context) (*session, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, err := h.takeIdle()
	if s != nil || err != nil {
		return s, err
	}
	for deadline := time.Now().Add(daemonRestartTimeout); ; {
		s, err := h.endpoint.open(ctx)
		if err == nil || time.Now().After(deadline) || !isRetryableDialError(err) {
			return s, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", err, ctx.Err())
		case <-time.After(retryInterval):
		}
	}
}

// takeIdle takes a connected session from the idle list. It returns nil if there is none.
func (h *Hypervisor) takeIdle() (*session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errors.New("the connection to libvirt is closed")
	}
	for len(h.idle) > 0 {
		s := h.idle[0]
		h.idle = h.idle[1:]
		if s.IsConnected() {
			return s, nil
		}
		s.close()
	}
	return nil, nil
}

func (h *Hypervisor) release(s *session) {
	h.mu.Lock()
	keep := !s.notReusable && !h.closed && len(h.idle) < maxIdleSessions
	if keep {
		h.idle = append(h.idle, s)
	}
	h.mu.Unlock()
	if !keep {
		s.disconnect()
	}
}
