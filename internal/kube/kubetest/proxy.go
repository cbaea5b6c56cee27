package kubetest

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

// Proxy is a reverse proxy for the API server that uses the same certificate. Tests use it to inject failures.
type Proxy struct {
	server    *httptest.Server
	muteCount atomic.Int64
	// Untrusted makes the proxy present a certificate from another CA to new connections.
	Untrusted atomic.Bool
}

// Proxy starts a proxy. The handler may respond to a request itself or pass it to the API. If the handler is nil,
// every request is passed on.
func (s *Server) Proxy(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, api http.Handler)) *Proxy {
	t.Helper()
	silent := log.New(io.Discard, "", 0)
	api := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.address})
	api.Transport = s.admin.Transport
	api.FlushInterval = -1
	api.ErrorLog = silent
	p := &Proxy{server: httptest.NewUnstartedServer(api)}
	if handle != nil {
		p.server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, api) })
	}
	pair, err := tls.LoadX509KeyPair(s.path("api.crt"), s.path("api.key"))
	must(t, err)
	p.server.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if p.Untrusted.Load() {
			return nil, nil // Use httptest's own certificate.
		}
		return &pair, nil
	}}
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = silent
	p.server.Listener = mutingListener{p.server.Listener, &p.muteCount}
	p.server.StartTLS()
	t.Cleanup(func() {
		p.server.Listener.Close()
		p.Drop()
		p.server.Close()
	})
	return p
}

// Address returns the address on which the proxy listens.
func (p *Proxy) Address() string { return p.server.Listener.Addr().String() }

// Drop closes the open connections.
func (p *Proxy) Drop() { p.server.CloseClientConnections() }

// Mute keeps the current connections open but stops sending on them, as when a machine loses power.
func (p *Proxy) Mute() { p.muteCount.Add(1) }

type mutingListener struct {
	net.Listener
	muteCount *atomic.Int64
}

func (l mutingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return mutingConn{conn, l.muteCount, l.muteCount.Load()}, nil
}

type mutingConn struct {
	net.Conn
	muteCount         *atomic.Int64
	muteCountAtAccept int64
}

func (c mutingConn) Write(data []byte) (int, error) {
	if c.muteCount.Load() != c.muteCountAtAccept {
		return len(data), nil
	}
	return c.Conn.Write(data)
}
