package vm

import (
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/upikit/upikit/report"
)

// How long libvirt may stay silent during an operation. Any traffic starts the time again.
const (
	// queryTimeout is for operations that only read. It allows for a new daemon, which first probes QEMU.
	queryTimeout = 45 * time.Second
	// changeTimeout allows for a guest with much memory to start, and for a large file to be deleted.
	changeTimeout = 5 * time.Minute
	// noTimeout is for a console, which is silent for as long as the guest is.
	noTimeout = time.Duration(1<<63 - 1)
)

// ErrNotResponding is wrapped by the error for a daemon that accepts connections but does not answer.
var ErrNotResponding = errors.New("libvirt is not responding")

func notResponding(limit time.Duration) error {
	return report.Errorf(report.KindHost, "%w (no answer for %s)", ErrNotResponding, limit).
		WithRemedy("Restart it on the hypervisor with `sudo systemctl try-restart libvirtd virtqemud`. Running VMs are not affected.")
}

// timedConn notes when data last passed in either direction.
type timedConn struct {
	net.Conn
	last atomic.Pointer[time.Time]
}

func (c *timedConn) touch() { c.last.Store(new(time.Now())) }

func (c *timedConn) idleTime() time.Duration { return time.Since(*c.last.Load()) }

func (c *timedConn) Read(p []byte) (int, error) {
	defer c.touch()
	return c.Conn.Read(p)
}

func (c *timedConn) Write(p []byte) (int, error) {
	defer c.touch()
	return c.Conn.Write(p)
}
