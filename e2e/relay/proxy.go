package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"time"

	"github.com/upikit/upikit/internal/state"
)

// defaultServices is where `upikit serve` listens when it runs standalone, without a cluster's state.
const defaultServices = "192.168.100.99"

const waitingPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="refresh" content="2">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>No cluster is up</title>
<body style="font: 1.25rem system-ui, sans-serif; max-width: 36rem; margin: 20vh auto; padding: 0 1rem">
<h1>No cluster is up</h1>
<p>The status page appears here once <code>upikit up</code> has started its services in this rig. This page reloads by itself.</p>
`

func serveWaitingPage(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, waitingPage)
}

// pageAddresses returns the status page addresses of the rig's clusters, sorted by cluster name.
func pageAddresses(store state.Store) []string {
	var addresses []string
	port := strconv.Itoa(pagePort)
	names, _ := store.Names() // Ignore the error: an unreadable state has no page address.
	for _, name := range names {
		if cluster, err := store.Read(name); err == nil {
			addresses = append(addresses, net.JoinHostPort(cluster.Record().Plan.Services.String(), port))
		}
	}
	if len(addresses) == 0 {
		return []string{net.JoinHostPort(defaultServices, port)}
	}
	return addresses
}

// toCluster forwards each request to the first address that accepts a connection. It looks up the addresses for every
// request, because clusters can be created and destroyed at any time.
func toCluster(addresses func() []string) http.Handler {
	dialer := net.Dialer{Timeout: time.Second}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, DisableCompression: true}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, address := range addresses() {
			if probe, err := dialer.DialContext(r.Context(), "tcp", address); err == nil {
				_ = probe.Close()
				proxy(address, transport).ServeHTTP(w, r)
				return
			}
		}
		serveWaitingPage(w)
	})
}

// toRig passes requests to the inner half.
func toRig(socket string) http.Handler {
	rig := proxy("rig", &http.Transport{
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Reject other host names. A web site could otherwise read the page by resolving its own name to 127.0.0.1.
		if name := (&url.URL{Host: r.Host}).Hostname(); name != "localhost" && net.ParseIP(name) == nil {
			http.Error(w, "Open this page as 127.0.0.1 or localhost.", http.StatusMisdirectedRequest)
			return
		}
		rig.ServeHTTP(w, r)
	})
}

func proxy(host string, transport http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: host}) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { serveWaitingPage(w) },
		// Discard the log. It is normal for a stream to end when its cluster stops, and the messages would appear in
		// the demo's terminal.
		ErrorLog: log.New(io.Discard, "", 0),
	}
}
