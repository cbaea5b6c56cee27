package serve

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/testenv"
)

// TestStress runs each stress scenario against one serve process. Afterwards the process must still serve, use no
// more resources than before, and never have marked its healthy node as down.
func TestStress(t *testing.T) {
	if !testenv.InNamespace(t) {
		return
	}
	testenv.Program(t, "curl")
	startNode(t)
	w := startServeProcess(t, "256:")
	awaitUp(t, w.dir, "control0", layout.PortAPI, layout.PortMachineConfig, layout.PortHTTP, layout.PortHTTPS)
	healthy := time.Now()
	baseline := w.usage(t, 0)
	// A health check may be in progress during any single measurement.
	for range 20 {
		now := w.usage(t, 0)
		baseline.goroutines = min(baseline.goroutines, now.goroutines)
		baseline.descriptors = min(baseline.descriptors, now.descriptors)
		time.Sleep(10 * time.Millisecond)
	}
	if baseline.soft < baseline.hard-1 {
		t.Errorf("the limit on descriptors is %d of %d", baseline.soft, baseline.hard)
	}
	for _, c := range []struct {
		name   string
		stress func(*testing.T, *serveProcess)
	}{
		{"5,000 idle connections", idleConnections},
		{"slow clients", slowClients},
		{"malformed DNS", malformedDNS},
		{"one port flooded past the limit", floodedPort},
		{"no descriptor left", noDescriptors},
	} {
		t.Run(c.name, func(t *testing.T) { c.stress(t, w) })
		w.usage(t, baseline.soft)
		eventually(t, fmt.Sprintf("%+v again after %s", baseline, c.name), func() bool {
			now := w.usage(t, 0)
			return now.goroutines <= baseline.goroutines && now.descriptors <= baseline.descriptors
		})
		w.checkServing(t)
	}
	seen, err := w.dir.Observe(t.Context())
	must(t, err)
	if slices.ContainsFunc(seen.Backends, func(b control.Backend) bool { return b.Node == "control0" && (!b.Up || b.Since.After(healthy)) }) {
		t.Errorf("the node's health changed: %+v", seen.Backends)
	}
}

func idleConnections(t *testing.T, w *serveProcess) {
	idle := dialMany(t, layout.PortHTTPS, 5000)
	eventually(t, "all connections to reach the backend", func() bool { return w.usage(t, 0).descriptors > 2*len(idle) })
	dialMany(t, layout.PortDNS, 500)
	dialMany(t, layout.PortFiles, 500)
	w.checkServing(t)
	if i := slices.IndexFunc(idle, func(conn net.Conn) bool { return !echoes(conn) }); i >= 0 {
		t.Errorf("idle connection %d was closed", i)
	}
}

// slowClients opens connections that never finish a request or never read the response. Slow senders must be dropped.
func slowClients(t *testing.T, w *serveProcess) {
	for _, conn := range dialMany(t, layout.PortFiles, 5) {
		fmt.Fprint(conn, "GET /worker.ign HTTP/1.1\r\nHost: services\r\n\r\n")
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	for port, beginning := range map[int]string{layout.PortFiles: "GET /master.ign HTTP/1.1\r\nHost: ", layout.PortDNS: "\x0f\xff"} {
		for _, conn := range dialMany(t, port, 100) {
			clients.Go(func() {
				_, err := io.WriteString(conn, beginning)
				for ; err == nil; time.Sleep(250 * time.Millisecond) {
					_, err = io.WriteString(conn, "a")
				}
				if errors.Is(err, os.ErrDeadlineExceeded) {
					t.Errorf("port %d never dropped a slow client", port)
				}
			})
		}
	}
	w.checkServing(t)
}

func malformedDNS(t *testing.T, _ *serveProcess) {
	const header = "\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00"
	packets := [][]byte{
		{},
		[]byte(header),
		[]byte(header + "\xc0\x0c\x00\x01\x00\x01"), // a name that points at itself
		[]byte(header + strings.Repeat("\x3f"+strings.Repeat("a", 63), 8) + "\x00\x00\x01\x00\x01"),
		[]byte("\x00\x01\x01\x00" + strings.Repeat("\xff", 8)),
		make([]byte, 60000),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1500 {
		name := []string{"api.okd.test.", "quay.example.", "100.0.0.127.in-addr.arpa."}[i%3]
		packet, err := new(dns.Msg).SetQuestion(name, dns.TypeA).SetEdns0(4096, true).Pack()
		must(t, err)
		for range 1 + random.IntN(4) {
			packet[random.IntN(len(packet))] = byte(random.Uint32())
		}
		packets = append(packets, packet[:min(len(packet), random.IntN(3*len(packet)))])
	}
	udp, err := net.Dial("udp", "127.0.0.99:53")
	must(t, err)
	defer udp.Close()
	for _, packet := range packets {
		_, err := udp.Write(packet)
		must(t, err)
		tcp := dial(t, layout.PortDNS)
		_, _ = tcp.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
		tcp.Close()
		// Waiting for an answer also keeps the socket's queue from overflowing.
		checkResolves(t, "udp", "api.okd.test.", "127.0.0.99")
	}
}

func floodedPort(t *testing.T, w *serveProcess) {
	const limit = 512
	w.usage(t, limit)
	flood := dialMany(t, layout.PortHTTPS, 2*limit)
	kept := slices.DeleteFunc(flood, func(conn net.Conn) bool { return !echoes(conn) })
	if len(kept) == 0 || len(kept) > limit/2 {
		t.Fatalf("%d connections are open", len(kept))
	}
	dialMany(t, layout.PortHTTPS, limit)
	eventually(t, "the port to reject a client", func() bool { return !echoes(dial(t, layout.PortHTTPS)) })

	checkResolves(t, "tcp", "quay.example.", "203.0.113.7")
	check(t, rule{"host", curl + "127.0.0.99:81/master.ign", "{} =200"}, rule{"host", curl + "https://127.0.0.99:6443", "=200"})
	must(t, w.dir.Reload(t.Context()))
	if !echoes(kept[0]) || !echoes(dial(t, layout.PortMachineConfig)) {
		t.Error("the flood stopped other connections")
	}
}

func noDescriptors(t *testing.T, w *serveProcess) {
	earlier := dial(t, layout.PortHTTPS)
	if !echoes(earlier) {
		t.Fatal("the backend did not echo")
	}
	before := w.usage(t, 0)
	w.usage(t, 1)
	waiting := dial(t, layout.PortFiles)
	fmt.Fprint(waiting, "GET /master.ign HTTP/1.0\r\n\r\n")
	for _, port := range append(echoPorts(), layout.PortAPI, layout.PortDNS) {
		dial(t, port)
	}
	observed := make(chan error, 1)
	go func() {
		_, err := w.dir.Observe(t.Context())
		observed <- err
	}()
	// Three failed checks, a second apart, would take a backend down.
	for end := time.Now().Add(4 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		checkResolves(t, "udp", "api.okd.test.", "127.0.0.99")
		if !echoes(earlier) {
			t.Fatal("an open connection was closed")
		}
	}
	if len(observed) > 0 {
		t.Fatalf("the control socket responded although no descriptor was available: %v", <-observed)
	}
	w.usage(t, before.soft)
	must(t, <-observed)
	if answer, err := io.ReadAll(waiting); err != nil || !strings.HasSuffix(string(answer), "{}") {
		t.Errorf("the waiting client got %q, %v", answer, err)
	}
}

func TestALowHardLimitIsRaisedWhereAllowed(t *testing.T) {
	if !testenv.InNamespace(t) {
		return
	}
	want := 1024
	if exec.CommandContext(t.Context(), "prlimit", "--nofile=1024", "prlimit", fmt.Sprint("--nofile=", wantedDescriptors), "true").Run() == nil {
		want = wantedDescriptors
	}
	got := startServeProcess(t, "1024").usage(t, 0)
	t.Logf("the limit is %d", got.soft)
	if got.soft != want {
		t.Errorf("want %d", want)
	}
}
