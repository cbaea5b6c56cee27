// Package webclient creates the HTTP client for downloads from the internet.
package webclient

import (
	"errors"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// ErrRedirects is wrapped by the error for a request that is redirected too often.
var ErrRedirects = errors.New("too many redirects")

// New returns a client that uses the proxy from the current environment.
func New() http.Client {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return http.Client{CheckRedirect: CheckRedirect, Transport: &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		// Checksums and ranges refer to the file as stored, so it must not be decompressed in transit.
		DisableCompression: true,
	}}
}

// CheckRedirect is the policy of the client that New returns.
func CheckRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // It would reveal a signed query to the next host.
	if len(via) >= 10 {
		return ErrRedirects
	}
	return nil
}
