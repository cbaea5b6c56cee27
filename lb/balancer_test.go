package lb

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) *net.TCPListener {
	// A multipath socket, which is Go's default, does not accept the filter that vanish attaches.
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.(*net.TCPListener)
}

// echo is a backend that echoes until the client half-closes, and then sends its name.
func echo(t *testing.T, name string) (Backend, io.Closer) {
	listener := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn})
				fmt.Fprint(conn, name)
			}()
		}
	}()
	return Backend{Name: name, Address: netip.MustParseAddrPort(listener.Addr().String())}, listener
}

type fixture struct {
	*Balancer
	t       *testing.T
	address *net.TCPAddr
}

func serve(t *testing.T, cfg Config) fixture { return serveWithTimeouts(t, cfg, defaultTimeouts()) }

func serveWithTimeouts(t *testing.T, cfg Config, limits timeouts) fixture {
	listener := listen(t)
	f := fixture{New(cfg, slog.New(slog.DiscardHandler)), t, listener.Addr().(*net.TCPAddr)}
	f.timeouts = limits
	done := make(chan error)
	go func() { done <- f.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-done) })
	return f
}

func (f fixture) await(up bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(f.Status(), func(s Status) bool { return s.Up != up }); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("waiting for up=%t: %+v", up, f.Status())
		}
	}
}

func (f fixture) dial(host byte) *net.TCPConn {
	conn, err := net.DialTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}, f.address)
	must(f.t, err)
	f.t.Cleanup(func() { conn.Close() })
	must(f.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

// reached opens n connections and returns the sorted names of the backends that received them.
func (f fixture) reached(host byte, n int) string {
	var names []string
	for range n {
		names = append(names, finish(f.dial(host)))
	}
	slices.Sort(names)
	return strings.Join(names, "")
}

func finish(conn *net.TCPConn) string {
	_ = conn.CloseWrite()
	rest, _ := io.ReadAll(conn)
	return string(rest)
}

func roundTrip(t *testing.T, conn net.Conn, size int) {
	t.Helper()
	sent := make([]byte, size)
	got := make([]byte, size)
	rand.Read(sent)
	go func() { _, _ = conn.Write(sent) }()
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(sent, got) {
		t.Fatalf("%d bytes did not come back: %v", size, err)
	}
}

func TestRoundRobinFailoverAndBackups(t *testing.T) {
	a, stopA := echo(t, "a")
	b, stopB := echo(t, "b")
	c, stopC := echo(t, "c")
	c.Backup = true
	// Only the first health check runs, so the backends are still marked as up after they stop.
	f := serve(t, Config{Backends: []Backend{c, a, b}, Interval: time.Hour})
	f.await(true)
	for _, step := range []struct {
		want string
		stop io.Closer
	}{{"aabb", stopA}, {"bbbb", stopB}, {"cccc", stopC}, {"", stopC}} {
		if got := f.reached(1, 4); got != step.want {
			t.Errorf("reached %q, want %q", got, step.want)
		}
		step.stop.Close()
	}
}

func TestBySourceAndAllowedClients(t *testing.T) {
	a, _ := echo(t, "a")
	b, _ := echo(t, "b")
	var connections atomic.Int32
	f := serve(t, Config{
		Backends:  []Backend{a, b},
		BySource:  true,
		Allow:     netip.MustParsePrefix("127.0.0.0/26").Contains,
		OnConnect: func(netip.Addr) { connections.Add(1) },
	})
	f.await(true)
	seen := map[string]bool{}
	for host := range byte(40) {
		seen[f.reached(host+1, 2)] = true
	}
	if outsider := f.reached(64, 1); len(seen) != 2 || !seen["aa"] || !seen["bb"] || outsider != "" || connections.Load() != 80 {
		t.Errorf("clients reached %v, an outsider %q; OnConnect was called %d times", seen, outsider, connections.Load())
	}
}

func TestConnectionsSurviveFailedChecksAndUpdates(t *testing.T) {
	a, stopA := echo(t, "a")
	b, _ := echo(t, "b")
	cfg := Config{Backends: []Backend{a}, Interval: 5 * time.Millisecond}
	f := serve(t, cfg)
	f.await(true)
	conn := f.dial(1)
	roundTrip(t, conn, 1)
	f.Update(cfg)
	if !f.Status()[0].Up || f.Status()[0].Connections != 1 {
		t.Errorf("after an update: %+v", f.Status())
	}
	stopA.Close()
	f.await(false)
	f.Update(Config{Backends: []Backend{b}})
	f.await(true)
	roundTrip(t, conn, 16<<20)
	if got := finish(conn) + f.reached(1, 1); got != "ab" {
		t.Errorf("the old and a new connection reached %q", got)
	}
}

func TestReadiness(t *testing.T) {
	var ready atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/readyz" || !ready.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	f := serve(t, Config{Backends: []Backend{{Address: netip.MustParseAddrPort(server.Listener.Addr().String())}}, ReadyPath: "/readyz", Interval: 5 * time.Millisecond})
	for _, up := range []bool{false, true, false} {
		ready.Store(up)
		f.await(up)
	}
	if err := f.Status()[0].Err; err == nil || err.Error() != "/readyz returned HTTP 500" {
		t.Errorf("the check returned %v", err)
	}
}

func TestIdleConnectionsUseTwoDescriptors(t *testing.T) {
	a, _ := echo(t, "a")
	f := serve(t, Config{Backends: []Backend{a}, Interval: time.Hour})
	f.await(true)
	before, _ := os.ReadDir("/proc/self/fd")
	const n = 100
	for range n {
		roundTrip(t, f.dial(1), 256<<10)
	}
	// The client and the backend also use one each.
	if after, _ := os.ReadDir("/proc/self/fd"); len(after)-len(before) > 4*n+10 {
		t.Errorf("%d connections use %d descriptors", n, len(after)-len(before))
	}
}

func TestAResetFreesTheBackend(t *testing.T) {
	a, _ := echo(t, "a")
	f := serve(t, Config{Backends: []Backend{a}})
	f.await(true)
	conn := f.dial(1)
	roundTrip(t, conn, 1)
	must(t, conn.SetLinger(0))
	conn.Close()
	f.awaitNoConnections()
}

func (f fixture) awaitNoConnections() {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); f.open.Load() != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("%d connections are still open", f.open.Load())
		}
	}
	if slices.ContainsFunc(f.Status(), func(s Status) bool { return s.Connections != 0 }) {
		f.t.Errorf("closed connections are still counted: %+v", f.Status())
	}
}

func TestDisconnectClosesOnlyCurrentClients(t *testing.T) {
	a, _ := echo(t, "a")
	f := serve(t, Config{Backends: []Backend{a}})
	f.await(true)
	conn := f.dial(1)
	roundTrip(t, conn, 1)
	f.Disconnect()
	if got := finish(conn) + f.reached(1, 1); got != "a" {
		t.Errorf("the old and a new connection reached %q", got)
	}
}

func TestServeFailsIfItsListenerIsClosed(t *testing.T) {
	listener := listen(t)
	closeListener := func(netip.Addr) { go listener.Close() }
	conn, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer conn.Close()
	err = New(Config{OnConnect: closeListener}, slog.New(slog.DiscardHandler)).Serve(t.Context(), listener)
	if !errors.Is(err, net.ErrClosed) {
		t.Errorf("Serve returned %v", err)
	}
}

func TestServeClosesEveryDescriptor(t *testing.T) {
	a, _ := echo(t, "a")
	before, _ := os.ReadDir("/proc/self/fd")
	t.Run("serve", func(t *testing.T) {
		f := serve(t, Config{Backends: []Backend{a}})
		f.await(true)
		roundTrip(t, f.dial(1), 1<<20)
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		after, _ := os.ReadDir("/proc/self/fd")
		if len(after) <= len(before) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d descriptors are left", len(after)-len(before))
		}
	}
}

func TestIPv6(t *testing.T) {
	backend, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("this host has no IPv6 loopback address: %v", err)
	}
	server := &httptest.Server{Listener: backend, Config: &http.Server{Handler: http.NotFoundHandler()}}
	server.Start()
	defer server.Close()
	f := serve(t, Config{Backends: []Backend{{Address: netip.MustParseAddrPort(backend.Addr().String())}}})
	f.await(true)
	conn := f.dial(1)
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	if got := finish(conn); !strings.HasPrefix(got, "HTTP/1.0 404") {
		t.Errorf("the client got %q", got)
	}
}
