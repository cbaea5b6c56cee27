package lb

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

// Balancer distributes the connections of one listener across a pool of backends.
type Balancer struct {
	log        *slog.Logger
	pool       atomic.Pointer[pool]
	roundRobin atomic.Uint64
	open       atomic.Int64
	timeouts   timeouts
	updates    sync.Mutex
	updated    chan struct{}
	// loops contains the *loop of each listener, as a key.
	loops sync.Map
}

// New creates a Balancer. Health checks start when Serve is called.
func New(cfg Config, log *slog.Logger) *Balancer {
	b := &Balancer{log: log, timeouts: defaultTimeouts(), updated: make(chan struct{}, 1)}
	b.pool.Store(new(pool).withConfig(cfg))
	return b
}

// Update applies a new config. A backend with the same name and address keeps its health status.
func (b *Balancer) Update(cfg Config) {
	b.updates.Lock()
	defer b.updates.Unlock()
	b.pool.Store(b.pool.Load().withConfig(cfg))
	select {
	case b.updated <- struct{}{}:
	default:
	}
}

// Disconnect closes the connections of all current clients. The balancer continues to accept new ones.
func (b *Balancer) Disconnect() {
	for l := range b.loops.Range {
		l.(*loop).closeConnections()
	}
}

// Status lists the backends in the config's order.
func (b *Balancer) Status() []Status {
	var all []Status
	for _, m := range b.pool.Load().members {
		h := m.health.Load()
		all = append(all, Status{Backend: m.Backend, Up: h.up, Since: h.since, Connections: int(m.connections.Load()), Err: h.err})
	}
	return all
}

// Serve runs the health checks and proxies connections until ctx is done. It then closes the listener and every
// connection and returns nil. Call it only once.
func (b *Balancer) Serve(ctx context.Context, listener *net.TCPListener) error {
	var checks sync.WaitGroup
	defer checks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	checks.Go(func() { b.superviseChecks(ctx, &checks) })
	return b.ServeAlso(ctx, listener)
}

// ServeAlso proxies connections from an additional listener to the same backends. It relies on Serve to run the
// health checks, and stops in the same way as Serve.
func (b *Balancer) ServeAlso(ctx context.Context, listener *net.TCPListener) error {
	defer listener.Close()
	l, err := newLoop(b, listener)
	if err != nil {
		return fmt.Errorf("start the load balancer on %s: %w", listener.Addr(), err)
	}
	defer l.close()
	b.loops.Store(l, nil)
	defer b.loops.Delete(l)
	return l.run(ctx)
}

// superviseChecks runs one health check goroutine for each backend in the pool.
func (b *Balancer) superviseChecks(ctx context.Context, checks *sync.WaitGroup) {
	running := map[*state]context.CancelFunc{}
	for {
		members := b.pool.Load().members
		for s, stop := range running {
			if !slices.ContainsFunc(members, func(m member) bool { return m.state == s }) {
				stop()
				delete(running, s)
			}
		}
		for _, m := range members {
			if running[m.state] == nil {
				ctx, stop := context.WithCancel(ctx)
				running[m.state] = stop
				checks.Go(func() { b.check(ctx, m) })
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-b.updated:
		}
	}
}

// admit returns the backends to try for a new client, in order. It returns none for a client that is not allowed.
func (b *Balancer) admit(client netip.Addr) []member {
	p := b.pool.Load()
	if p.Allow != nil && !p.Allow(client) {
		return nil
	}
	if p.OnConnect != nil {
		p.OnConnect(client)
	}
	return p.candidates(client, b.roundRobin.Add(1))
}
