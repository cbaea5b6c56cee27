// Package lb is a TCP load balancer with health checks, for Linux. It sets no idle
// limit, passes half-closes on, and cuts no connection when a backend fails its
// check or leaves the config.
//
// Make a [Balancer] for each port with [New], and hand an open listener to
// [Balancer.Serve]. [Balancer.Update] changes the backends while it runs.
package lb

import (
	"net/netip"
	"time"
)

// Config describes a pool of backends, and how clients are spread over it.
type Config struct {
	Backends []Backend
	// ReadyPath makes the check an HTTPS GET that must answer 200. The backend's
	// certificate is not verified. Without it, the check is a TCP connection.
	ReadyPath string
	// Interval is the time between checks. The default is a second.
	Interval time.Duration
	// BySource keeps each client address on one backend. Otherwise backends take turns.
	BySource bool
	// Allow, if set, says which clients may connect. It is called from many goroutines.
	Allow func(client netip.Addr) bool
	// OnConnect, if set, hears of each allowed client, even when no backend is up.
	// It is called from many goroutines and must not block.
	OnConnect func(client netip.Addr)
}

// Backend is a server in the pool. It starts down, comes up on its first good
// check, and goes down after three bad ones in a row.
type Backend struct {
	Name    string
	Address netip.AddrPort
	// Backup backends get only the clients that no other backend takes.
	Backup bool
}

// Status is a backend's present state.
type Status struct {
	Backend
	Up bool
	// Since is when Up last changed, or when the backend joined the pool.
	Since       time.Time
	Connections int
	// Err is the result of the last check.
	Err error
}
