package byhand

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"

	"github.com/upikit/upikit/internal/services/dnsquery"
	"github.com/upikit/upikit/report"
)

func serveZone(t *testing.T, lines ...string) uint16 {
	return serveZoneWithCode(t, dns.RcodeSuccess, lines...)
}

// serveZoneWithCode is like serveZone, but responds with the code if it has no record for a name.
func serveZoneWithCode(t *testing.T, code int, lines ...string) uint16 {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := dns.Server{PacketConn: socket, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		for _, line := range lines {
			if record, _ := dns.NewRR(line); record.Header().Name == query.Question[0].Name {
				reply.Answer = append(reply.Answer, record)
			}
		}
		if len(reply.Answer) == 0 {
			reply.Rcode = code
		}
		_ = w.WriteMsg(reply)
	})}
	go func() { _ = server.ActivateAndServe() }()
	t.Cleanup(func() { socket.Close() })
	return netip.MustParseAddrPort(socket.LocalAddr().String()).Port()
}

func TestMissingReportsEachProblem(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/bootstrap.ign":
			w.WriteHeader(http.StatusForbidden)
		case "/master.ign":
			_, _ = w.Write([]byte("this"))
		case "/worker.ign":
			_, _ = w.Write([]byte("that"))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer web.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	open := netip.MustParseAddrPort(web.Listener.Addr().String())
	shut := netip.MustParseAddrPort(closed.Listener.Addr().String())
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte("this"), 0o600); err != nil {
		t.Fatal(err)
	}
	zone := serveZone(t, "api.okd.lab. A 127.0.0.1", "api-int.okd.lab. A 127.0.0.9", "quay.io.okd.lab. A 127.0.0.1",
		"control0.okd.lab. A 10.0.0.1", "1.0.0.10.in-addr.arpa. PTR Control0.okd.lab.", "control1.okd.lab. A 10.0.0.2")
	services := Services{
		Plan: report.Plan{Domain: "okd.lab", Services: open.Addr(), Nodes: []report.Node{
			{Name: "control0", Hostname: "control0", Address: netip.MustParseAddr("10.0.0.1")},
			{Name: "control1", Hostname: "control1.okd.lab", Address: netip.MustParseAddr("10.0.0.2")},
		}},
		Files:         map[string]string{"bootstrap.ign": file, "master.ign": file, "worker.ign": file, "nodes/control0.ign": file},
		portOverrides: map[uint16]uint16{53: zone, 81: open.Port(), 6443: open.Port(), 80: open.Port(), 443: open.Port(), 22623: shut.Port()},
	}
	want := []string{
		"api-int.okd.lab resolves to 127.0.0.9, not 127.0.0.1",
		"*.apps.okd.lab has no A record",
		"control1 has no PTR record",
		"a wildcard record covers all of okd.lab, so it also matches external names with the search domain appended; limit the wildcard to *.apps",
		"no load balancer is listening on " + shut.String(),
		web.URL + "/nodes/control0.ign returned 404 Not Found",
		web.URL + "/worker.ign does not match the file generated for this install",
	}
	if diff := cmp.Diff(want, services.Missing(t.Context())); diff != "" {
		t.Error(diff)
	}
}

func TestAnExistingZoneNeedsOnlyTheNodesHostnames(t *testing.T) {
	zone := serveZone(t, "api.okd.lab. A 127.0.0.1", "api-int.okd.lab. A 127.0.0.1", dnsquery.AnyRoute+".okd.lab. A 127.0.0.1",
		"helper.example.test. A 10.0.0.1", "1.0.0.10.in-addr.arpa. PTR helper.example.test.",
		"master-0.okd.lab. A 10.0.0.2", "2.0.0.10.in-addr.arpa. PTR master-0.okd.lab.",
		"compute0.okd.lab. A 10.0.0.3", "3.0.0.10.in-addr.arpa. PTR compute0.okd.lab.")
	services := Services{portOverrides: map[uint16]uint16{53: zone}, Plan: report.Plan{Domain: "okd.lab", Services: netip.MustParseAddr("127.0.0.1"), Nodes: []report.Node{
		{Name: "bootstrap", Hostname: "helper.example.test", Address: netip.MustParseAddr("10.0.0.1")},
		{Name: "control0", Hostname: "master-0.okd.lab", Address: netip.MustParseAddr("10.0.0.2")},
		{Name: "compute0", Hostname: "edge.example.test", Address: netip.MustParseAddr("10.0.0.3")},
	}}}
	want := []string{"edge.example.test (compute0) has no A record", `the PTR record of edge.example.test (compute0) points to "compute0.okd.lab"`}
	if diff := cmp.Diff(want, services.missingNames(t.Context())); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedLookupIsNotAMissingRecord(t *testing.T) {
	zone := serveZoneWithCode(t, dns.RcodeServerFailure, "api-int.okd.lab. A 127.0.0.1", "any-name-at-all.apps.okd.lab. A 127.0.0.1",
		"control0.okd.lab. A 10.0.0.1")
	services := Services{
		Plan: report.Plan{Domain: "okd.lab", Services: netip.MustParseAddr("127.0.0.1"), Nodes: []report.Node{
			{Name: "control0", Hostname: "control0", Address: netip.MustParseAddr("10.0.0.1")},
		}},
		portOverrides: map[uint16]uint16{53: zone},
	}
	const cause = ": the DNS server responded with SERVFAIL; add the record, or check the server's log"
	want := []string{"cannot look up the A record of api.okd.lab" + cause, "cannot look up the PTR record of control0" + cause}
	if diff := cmp.Diff(want, services.missingNames(t.Context())); diff != "" {
		t.Error(diff)
	}
}
