package serve

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
)

// reportUsage runs in the serve process. For each number on standard input, it prints the goroutine count and the
// descriptor limits. If the number is not 0, it first sets the soft limit to that number.
func reportUsage() {
	for {
		var soft uint64
		if _, err := fmt.Scanln(&soft); err != nil {
			return
		}
		var limit syscall.Rlimit
		err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
		if soft > 0 {
			limit.Cur = soft
			err = errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		}
		if err != nil {
			panic(err)
		}
		fmt.Println(runtime.NumGoroutine(), limit.Cur, limit.Max)
	}
}

// serveProcess is a serve process on loopback. Its only node serves /readyz on 6443 and echoes on the other ports.
type serveProcess struct {
	dir control.Dir
	pid int
	in  io.Writer
	out *bufio.Reader
}

type usage struct{ goroutines, descriptors, soft, hard int }

func echoPorts() []int { return []int{layout.PortHTTP, layout.PortHTTPS, layout.PortMachineConfig} }

// startServeProcess starts the process under `prlimit --nofile=limits`.
func startServeProcess(t *testing.T, limits string) *serveProcess {
	w := &serveProcess{dir: control.Dir(t.TempDir())}
	plan := testPlan("127.0.0.")
	plan.UpstreamDNS = []netip.AddrPort{netip.MustParseAddrPort("127.0.0.53:53")}
	must(t, w.dir.WriteConfig(control.Config{Plan: plan}))
	must(t, w.dir.Publish("master.ign", []byte("{}")))
	must(t, w.dir.Publish("worker.ign", make([]byte, 16<<20)))

	serve := exec.CommandContext(t.Context(), "prlimit", "--nofile="+limits, os.Args[0], "serve-watched", string(w.dir))
	in, inErr := serve.StdinPipe()
	out, outErr := serve.StdoutPipe()
	serve.Stderr = t.Output()
	must(t, errors.Join(inErr, outErr, serve.Start()))
	t.Cleanup(func() { _ = serve.Wait() })
	w.in = in
	w.out = bufio.NewReader(out)
	_, err := fmt.Fscanf(w.out, "pid=%d\n", &w.pid)
	must(t, err)
	eventually(t, "the control socket", func() bool {
		_, err := w.dir.Observe(t.Context())
		return err == nil
	})
	return w
}

func startNode(t *testing.T) {
	upstreamDNS(t)
	listenOn := func(port int) net.Listener {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.100:", port))
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	api := &httptest.Server{Listener: listenOn(layout.PortAPI), Config: &http.Server{
		Handler:  http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo),
	}}
	api.StartTLS()
	t.Cleanup(api.Close)
	for _, port := range echoPorts() {
		go echo(listenOn(port))
	}
}

func echo(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			// io.Copy is not used, because it would keep a pipe open for each connection.
			for b := make([]byte, 1); ; {
				if _, err := conn.Read(b); err != nil {
					return
				}
				_, _ = conn.Write(b)
			}
		}()
	}
}

// usage returns the resource usage of the process. If soft is not 0, it first sets the soft limit on descriptors.
func (w *serveProcess) usage(t *testing.T, soft int) usage {
	t.Helper()
	var u usage
	fmt.Fprintln(w.in, soft)
	_, err := fmt.Fscanln(w.out, &u.goroutines, &u.soft, &u.hard)
	must(t, err)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", w.pid))
	must(t, err)
	u.descriptors = len(open)
	return u
}

// checkServing uses every service over a new connection.
func (w *serveProcess) checkServing(t *testing.T) {
	t.Helper()
	for _, network := range []string{"udp", "tcp"} {
		checkResolves(t, network, "api.okd.test.", "127.0.0.99")
		checkResolves(t, network, "quay.example.", "203.0.113.7")
	}
	check(t, rule{"host", curl + "127.0.0.99:81/master.ign", "{} =200"}, rule{"host", curl + "https://127.0.0.99:6443", "=200"})
	for _, port := range echoPorts() {
		conn := dial(t, port)
		if !echoes(conn) {
			t.Errorf("port %d is not responding", port)
		}
		conn.Close()
	}
	must(t, w.dir.Reload(t.Context()))
}

func checkResolves(t *testing.T, network, name, want string) {
	t.Helper()
	reply, _, err := (&dns.Client{Net: network, Timeout: time.Minute}).Exchange(new(dns.Msg).SetQuestion(name, dns.TypeA), "127.0.0.99:53")
	if err != nil || len(reply.Answer) != 1 || dns.Field(reply.Answer[0], 1) != want {
		t.Errorf("%s over %s: %v\n%v", name, network, err, reply)
	}
}

func dial(t *testing.T, port int) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.99:", port))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	return conn
}

func dialMany(t *testing.T, port, count int) []net.Conn {
	t.Helper()
	conns := make([]net.Conn, count)
	for i := range conns {
		conns[i] = dial(t, port)
	}
	return conns
}

func echoes(conn net.Conn) bool {
	b := []byte{'?'}
	_, _ = conn.Write(b)
	_, err := conn.Read(b)
	return err == nil
}
