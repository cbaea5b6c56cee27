package doctor

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/report"
)

// upstream serves DNS on loopback. Names under wildcard get an address, and other names get the rcode.
func upstream(t *testing.T, wildcard string, rcode int) netip.AddrPort {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	server := dns.Server{PacketConn: conn, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetRcode(query, rcode)
		name := query.Question[0].Name
		if dns.IsSubDomain(wildcard, name) {
			reply.Rcode = dns.RcodeSuccess
			reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(203, 0, 113, 1)}}
		}
		_ = w.WriteMsg(reply)
	})}
	go func() { _ = server.ActivateAndServe() }()
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

func TestUpstreamDNS(t *testing.T) {
	working := upstream(t, "quay.io.", dns.RcodeNameError)
	broken := upstream(t, "none.", dns.RcodeServerFailure)
	for name, c := range map[string]struct {
		servers           []netip.AddrPort
		answers, wildcard report.CheckStatus
		words             string
	}{
		"working":       {[]netip.AddrPort{working}, "ok", "ok", ""},
		"broken":        {[]netip.AddrPort{broken}, "warning", "unknown", ""},
		"one is broken": {[]netip.AddrPort{broken, working}, "warning", "ok", ""},
		"a wildcard":    {[]netip.AddrPort{upstream(t, "lab.test.", dns.RcodeNameError)}, "ok", "warning", "*.lab.test"},
		"a hijacker":    {[]netip.AddrPort{upstream(t, ".", dns.RcodeNameError)}, "ok", "warning", "returns addresses for names that do not exist"},
	} {
		s := subject(t, "")
		s.Record.Plan.UpstreamDNS = c.servers
		want(t, name, gatherAndJudge(gatherResolvers, judgeResolvers)(t.Context(), s), c.answers, "")
		want(t, name, gatherAndJudge(gatherWildcards, judgeWildcards)(t.Context(), s), c.wildcard, c.words)
	}
}

const password = "correct-horse"

// startRegistry serves one image, okd/release@sha256:1, to clients that log in.
func startRegistry(t *testing.T) (address, trust string) {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && given == password && strings.HasSuffix(r.FormValue("scope"), "/release:pull"):
			fmt.Fprint(w, `{"token":"granted"}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="test"`)
			http.Error(w, "refused "+given, http.StatusUnauthorized)
		case r.URL.Path != "/v2/okd/release/manifests/sha256:1":
			http.NotFound(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server.Listener.Addr().String(), fmt.Sprintf("additionalTrustBundle: %q\n", certificate)
}

// proxyTo tunnels every CONNECT to one address.
func proxyTo(t *testing.T, address string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		backend, err := net.Dial("tcp", address)
		if err != nil {
			t.Error(err)
			return
		}
		defer backend.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(backend, client) }()
		_, _ = io.Copy(client, backend)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestReleaseImage(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "")
	t.Setenv("https_proxy", "")
	address, trust := startRegistry(t)
	untouched := httptest.NewUnstartedServer(nil)
	defer untouched.Close()
	source := untouched.Listener.Addr().String()
	login := func(scope, password string) string {
		return fmt.Sprintf(`pullSecret: '{"auths":{%q:{"auth":%q}}}'`+"\n", scope, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	}
	mirrors := fmt.Sprintf("imageDigestSources: [{source: %s/upstream, mirrors: [%s/okd]}]\n", source, address)
	// The source has the image here, and the mirror does not.
	emptyMirror := fmt.Sprintf("imageDigestSources:\n- source: %s/okd\n  mirrors: [%[1]s/okd/empty]\n", address)
	const neverContact = "  sourcePolicy: NeverContactSource\n"
	proxy := "proxy: {httpsProxy: '" + proxyTo(t, address) + "'}\n"
	for name, c := range map[string]struct {
		image, config string
		status        report.CheckStatus
		words         string
	}{
		"the image exists":          {address + "/okd/release@sha256:1", trust + login(address, password), "ok", ""},
		"a login for its path":      {address + "/okd/release@sha256:1", trust + login(address+"/okd", password), "ok", ""},
		"a login for another host":  {address + "/okd/release@sha256:1", trust + login(source, password), "warning", "pullSecret"},
		"an old login":              {address + "/okd/release@sha256:1", trust + login(address, "old-"+password), "warning", "pullSecret"},
		"the image is missing":      {address + "/okd/release:4.17", trust + login(address, password), "warning", "manifest unknown"},
		"an unknown CA":             {address + "/okd/release@sha256:1", "", "warning", "additionalTrustBundle"},
		"mirrored":                  {source + "/upstream/release@sha256:1", trust + login(address, password) + mirrors, "ok", address + "/okd/release"},
		"not in the mirror":         {address + "/okd/release@sha256:1", trust + login(address, password) + emptyMirror, "ok", address + "/okd/release"},
		"a blocked source":          {address + "/okd/release@sha256:1", trust + login(address, password) + emptyMirror + neverContact, "warning", "oc adm release mirror"},
		"a tag in a blocked source": {address + "/okd/release:4.17", trust + login(address, password) + emptyMirror + neverContact, "warning", "referenced by digest"},
		// The client connects only to the proxy, which forwards to the test's registry. Its certificate is valid for this name.
		"through a proxy": {"example.com/okd/release@sha256:1", trust + login("example.com", password) + proxy, "ok", ""},
		"not yet known":   {"", "", "skipped", ""},
	} {
		s := subject(t, c.config)
		s.Record.Release.Image = c.image
		got := gatherAndJudge(gatherPull, judgePull)(t.Context(), s)
		want(t, name, got, c.status, c.words)
		if strings.Contains(fmt.Sprint(got), password) {
			t.Errorf("%s: the password is in %v", name, got)
		}
	}
	want(t, "only through the host's proxy", judgePull(subject(t, ""), pullFacts{[]attempt{{err: io.EOF}}, true}), "warning", "proxy.httpsProxy")
}

func TestReleaseImageFromAWildcardSource(t *testing.T) {
	address, trust := startRegistry(t)
	pulling, err := subject(t, trust).Install.Pulling()
	if err != nil {
		t.Fatal(err)
	}
	pulling.PullSecret = fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, address, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	pulling.HTTPSProxy = proxyTo(t, address)
	pulling.Mirrors = []installconfig.Mirror{{Source: "*.wild.test", Mirrors: []string{address + "/okd"}}}
	attempts := tryPull(t.Context(), pulling, "a.wild.test/release@sha256:1")
	if len(attempts) != 1 || attempts[0].err != nil || attempts[0].image.Repository != address+"/okd/release" {
		t.Errorf("got %v", attempts)
	}
}
