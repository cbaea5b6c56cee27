package lb

import (
	"time"

	"golang.org/x/sys/unix"
)

// dialTimeout allows for one lost SYN before the next backend is tried.
const dialTimeout = 2500 * time.Millisecond

// timeouts limits how long a connection that makes no progress keeps its descriptors.
type timeouts struct {
	// tick is how often the loop looks for connections that are due for a check.
	tick time.Duration
	dial time.Duration
	// drain is how long a peer has to read the remaining data after the other peer has failed.
	drain time.Duration
	// halfClosed is how long a connection may be idle after one peer has finished sending. TCP does not tell whether that
	// peer still reads or has closed its socket. HAProxy calls this `timeout client-fin` and `timeout server-fin`.
	halfClosed time.Duration
	// probe is the time between keepalive probes, and between the checks of an established connection.
	probe time.Duration
	// unanswered is how long a peer may ignore every packet, for example because its VM is suspended.
	unanswered time.Duration
}

func defaultTimeouts() timeouts {
	return timeouts{
		tick:       500 * time.Millisecond,
		dial:       dialTimeout,
		drain:      30 * time.Second,
		halfClosed: 30 * time.Second,
		probe:      15 * time.Second,
		unanswered: 150 * time.Second,
	}
}

// check applies the timeout of the connection's phase, if it is due.
func (c *connection) check(now time.Time) {
	limits := c.loop.balancer.timeouts
	switch {
	case now.Before(c.due):
	case c.phase == dialing:
		c.dialNext()
	case c.phase == draining, c.isAbandoned(limits):
		c.close()
	default:
		c.due = now.Add(limits.probe)
		// Most short connections end before their first check, and so they save these system calls.
		if !c.hasKeepAlive {
			c.hasKeepAlive = true
			enableKeepAlive(c.client.fd(), limits.probe)
			enableKeepAlive(c.backend.fd(), limits.probe)
		}
	}
}

// isAbandoned reports whether a peer has vanished, or the connection is half-closed and no longer used.
func (c *connection) isAbandoned(limits timeouts) bool {
	client := inspect(c.client.fd())
	backend := inspect(c.backend.fd())
	if max(client.unanswered, backend.unanswered) >= limits.unanswered {
		return true
	}
	halfClosed := c.client.finished || c.backend.finished
	return halfClosed && min(client.idle, backend.idle) >= limits.halfClosed
}

// activity is what the kernel knows about the recent use of a socket.
type activity struct {
	// idle is the time since data was sent or received. It is zero while data waits for the peer, so a slow reader is
	// never idle.
	idle time.Duration
	// unanswered is the time since the peer's last packet, if the kernel is repeating its own. Keepalive alone is not
	// enough, because it pauses while data waits. TCP_USER_TIMEOUT would also disconnect a peer that is only not reading.
	unanswered time.Duration
}

func inspect(fd int) activity {
	var found activity
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return found
	}
	if info.Unacked == 0 && info.Notsent_bytes == 0 {
		found.idle = time.Duration(min(info.Last_data_sent, info.Last_data_recv)) * time.Millisecond
	}
	// The answer to a single probe may still be on its way.
	if info.Retransmits > 0 || info.Probes > 1 {
		found.unanswered = time.Duration(min(info.Last_ack_recv, info.Last_data_recv)) * time.Millisecond
	}
	return found
}
