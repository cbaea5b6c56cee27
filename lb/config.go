// Package lb is a TCP load balancer with health checks, for Linux. Existing connections stay open when a backend fails
// its check or is removed from the config.
//
// A connection that is open in both directions has no idle timeout. The balancer forwards a half-close, and closes the
// connection if it then has no data to deliver for 30 seconds. It also closes a connection whose client or backend has
// not answered TCP's retransmissions or keepalive probes for 150 seconds.
//
// Create a [Balancer] for each port with [New], and pass an open listener to [Balancer.Serve]. [Balancer.Update]
// changes the backends while it runs.
package lb

import (
	"net/netip"
	"time"
)

// Config describes a pool of backends, and how clients are distributed across it.
type Config struct {
	Backends []Backend
	// ReadyPath, if set, makes the health check an HTTPS GET that must return 200. The backend's certificate is
	// not verified. If it is empty, the check only opens a TCP connection.
	ReadyPath string
	// Interval is the time between checks. The default is a second.
	Interval time.Duration
	// BySource keeps each client address on one backend. Otherwise backends are chosen round-robin.
	BySource bool
	// Allow, if set, reports whether a client may connect. It is called from many goroutines, and other
	// connections wait until it returns.
	Allow func(client netip.Addr) bool
	// OnConnect, if set, is called for each allowed client, even when no backend is up.
	// It is called from many goroutines and must not block.
	OnConnect func(client netip.Addr)
}

// Backend is a server in the pool. It starts as down, is marked up after its first successful check, and is marked
// down after three consecutive failed checks.
type Backend struct {
	Name    string
	Address netip.AddrPort
	// Backup backends are used only when no other backend accepts the connection.
	Backup bool
}

// Status is a backend's current state.
type Status struct {
	Backend
	Up bool
	// Since is when Up last changed, or when the backend joined the pool.
	Since       time.Time
	Connections int
	// Err is the result of the last check.
	Err error
}
