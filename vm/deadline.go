package vm

import (
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/upikit/upikit/report"
)

// These timeouts limit how long libvirt may send nothing during an operation. Any traffic resets the timer.
const (
	// queryTimeout is for read-only operations. It leaves time for a newly started daemon to probe QEMU.
	queryTimeout = 45 * time.Second
	// changeTimeout leaves time to start a guest with a lot of memory, or to delete a large file.
	changeTimeout = 5 * time.Minute
	// memoryTimeout is for a save or a load of memory, during which libvirt sends nothing. It leaves time for many large
	// guests on one slow disk.
	memoryTimeout = time.Hour
	// noTimeout is for a console, which is idle for as long as the guest prints nothing.
	noTimeout = time.Duration(1<<63 - 1)
)

// ErrNotResponding is wrapped by the error for a daemon that accepts connections but does not respond.
var ErrNotResponding = errors.New("libvirt is not responding")

func notResponding(limit time.Duration) error {
	return report.Errorf(report.KindHost, "%w (no response for %s)", ErrNotResponding, limit).
		WithRemedy("Restart libvirt on the hypervisor: run `sudo systemctl try-restart libvirtd virtqemud`. Running VMs are not affected.")
}

// timedConn records when data was last sent or received.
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
