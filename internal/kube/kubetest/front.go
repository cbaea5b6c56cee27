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

// Front stands before the API server, with its certificate, to make it misbehave.
type Front struct {
	server *httptest.Server
	era    atomic.Int64
	// Untrusted makes new connections meet a certificate from another authority.
	Untrusted atomic.Bool
}

// Front starts a front whose handler may answer a request itself or pass it to the API.
// With a nil handler it passes all.
func (s *Server) Front(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, api http.Handler)) *Front {
	t.Helper()
	silent := log.New(io.Discard, "", 0)
	api := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.address})
	api.Transport, api.FlushInterval, api.ErrorLog = s.admin.Transport, -1, silent
	f := &Front{server: httptest.NewUnstartedServer(api)}
	if handle != nil {
		f.server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, api) })
	}
	pair, err := tls.LoadX509KeyPair(s.path("api.crt"), s.path("api.key"))
	must(t, err)
	f.server.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if f.Untrusted.Load() {
			return nil, nil // httptest's own
		}
		return &pair, nil
	}}
	f.server.EnableHTTP2, f.server.Config.ErrorLog = true, silent
	f.server.Listener = mutingListener{f.server.Listener, &f.era}
	f.server.StartTLS()
	t.Cleanup(func() {
		f.server.Listener.Close()
		f.Drop()
		f.server.Close()
	})
	return f
}

// Address is where the front listens.
func (f *Front) Address() string { return f.server.Listener.Addr().String() }

// Drop closes the open connections.
func (f *Front) Drop() { f.server.CloseClientConnections() }

// Mute leaves the open connections open and silent for ever, as when a machine loses power.
func (f *Front) Mute() { f.era.Add(1) }

type mutingListener struct {
	net.Listener
	era *atomic.Int64
}

func (l mutingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return mutingConn{conn, l.era, l.era.Load()}, nil
}

type mutingConn struct {
	net.Conn
	era  *atomic.Int64
	born int64
}

func (c mutingConn) Write(data []byte) (int, error) {
	if c.era.Load() != c.born {
		return len(data), nil
	}
	return c.Conn.Write(data)
}
