package lb

import (
	"io"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func shortTimeouts() timeouts {
	return timeouts{
		tick:       5 * time.Millisecond,
		dial:       time.Minute,
		drain:      time.Minute,
		halfClosed: 100 * time.Millisecond,
		probe:      10 * time.Millisecond,
		unanswered: time.Second,
	}
}

// connectThrough returns both ends of a connection through a new balancer.
func connectThrough(t *testing.T, limits timeouts) (f fixture, client, backend *net.TCPConn) {
	listener := listen(t)
	must(t, listener.SetDeadline(time.Now().Add(time.Minute)))
	address := netip.MustParseAddrPort(listener.Addr().String())
	f = serveWithTimeouts(t, Config{Backends: []Backend{{Address: address}}, Interval: time.Hour}, limits)
	healthCheck, err := listener.Accept()
	must(t, err)
	healthCheck.Close()
	f.await(true)
	client = f.dial(1)
	backend, err = listener.AcceptTCP()
	must(t, err)
	t.Cleanup(func() { backend.Close() })
	must(t, backend.SetDeadline(time.Now().Add(time.Minute)))
	pass(t, backend, client)
	return f, client, backend
}

// inBothDirections runs a test with the client as a and the backend as b, and the other way round.
func inBothDirections(t *testing.T, name string, limits timeouts, test func(t *testing.T, f fixture, a, b *net.TCPConn)) {
	t.Run(name+"/client", func(t *testing.T) {
		t.Parallel()
		f, client, backend := connectThrough(t, limits)
		test(t, f, client, backend)
	})
	t.Run(name+"/backend", func(t *testing.T) {
		t.Parallel()
		f, client, backend := connectThrough(t, limits)
		test(t, f, backend, client)
	})
}

// pass sends one byte and waits until it arrives.
func pass(t *testing.T, from, to net.Conn) {
	t.Helper()
	_, err := from.Write([]byte{1})
	must(t, err)
	_, err = io.ReadFull(to, make([]byte, 1))
	must(t, err)
}

func withSocket(t *testing.T, socket syscall.Conn, use func(fd int) error) {
	t.Helper()
	raw, err := socket.SyscallConn()
	must(t, err)
	must(t, raw.Control(func(fd uintptr) { err = use(int(fd)) }))
	must(t, err)
}

// vanish makes a socket ignore every packet, like a VM that is suspended.
func vanish(t *testing.T, socket syscall.Conn) {
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	withSocket(t, socket, func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll)
	})
}

// fill writes until the peer has taken nothing for a moment, and returns the number of bytes written.
func fill(t *testing.T, conn net.Conn) (total int64) {
	for {
		must(t, conn.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		n, err := conn.Write(make([]byte, 1<<20))
		total += int64(n)
		if err != nil {
			return total
		}
	}
}

func TestAbandonedConnectionsAreClosed(t *testing.T) {
	limits := shortTimeouts()
	inBothDirections(t, "one peer closes and the other is silent", limits, func(_ *testing.T, f fixture, a, _ *net.TCPConn) {
		a.Close()
		f.awaitNoConnections()
	})
	inBothDirections(t, "one peer closes and the other never reads its data", limits, func(t *testing.T, f fixture, a, b *net.TCPConn) {
		must(t, b.SetReadBuffer(16<<10))
		// The kernel forgets the closed socket after a second instead of a minute, and then rejects the keepalive probe.
		withSocket(t, a, func(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_LINGER2, 1) })
		_, err := a.Write(make([]byte, 256<<10))
		must(t, err)
		a.Close()
		f.awaitNoConnections()
	})
	inBothDirections(t, "an idle peer vanishes", limits, func(t *testing.T, f fixture, a, _ *net.TCPConn) {
		vanish(t, a)
		f.awaitNoConnections()
	})
	inBothDirections(t, "a peer vanishes and is sent data", limits, func(t *testing.T, f fixture, a, b *net.TCPConn) {
		vanish(t, a)
		_, err := b.Write([]byte("request"))
		must(t, err)
		f.awaitNoConnections()
	})
	limits.drain = 100 * time.Millisecond
	inBothDirections(t, "one peer fails and the other never reads its data", limits, func(t *testing.T, f fixture, a, _ *net.TCPConn) {
		fill(t, a)
		must(t, a.SetLinger(0))
		a.Close()
		f.awaitNoConnections()
	})
}

func TestConnectionsInUseStayOpen(t *testing.T) {
	limits := shortTimeouts()
	inBothDirections(t, "idle", limits, func(t *testing.T, _ fixture, a, b *net.TCPConn) {
		time.Sleep(limits.unanswered + 2*limits.halfClosed)
		pass(t, a, b)
	})
	inBothDirections(t, "half-closed with a reader that pauses", limits, func(t *testing.T, _ fixture, a, b *net.TCPConn) {
		sent := fill(t, b)
		must(t, a.CloseWrite())
		time.Sleep(limits.unanswered + 2*limits.halfClosed)
		must(t, b.CloseWrite())
		if received, err := io.Copy(io.Discard, a); err != nil || received != sent {
			t.Errorf("received %d of %d bytes: %v", received, sent, err)
		}
	})
	slow := limits
	slow.halfClosed = time.Second
	inBothDirections(t, "half-closed with a slow sender", slow, func(t *testing.T, _ fixture, a, b *net.TCPConn) {
		must(t, a.CloseWrite())
		for range 30 {
			pass(t, b, a)
			time.Sleep(slow.halfClosed / 25)
		}
	})
}

func TestABackendThatIgnoresTheDialIsSkipped(t *testing.T) {
	a, silent := echo(t, "a")
	b, _ := echo(t, "b")
	b.Backup = true
	limits := defaultTimeouts()
	limits.tick = 5 * time.Millisecond
	limits.dial = 100 * time.Millisecond
	f := serveWithTimeouts(t, Config{Backends: []Backend{a, b}, Interval: time.Hour}, limits)
	f.await(true)
	vanish(t, silent.(syscall.Conn))
	conn := f.dial(1)
	roundTrip(t, conn, 100)
	if got := finish(conn); got != "b" {
		t.Errorf("reached %q", got)
	}
}
