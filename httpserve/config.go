// Package httpserve serves Ignition configs and boot files over HTTP. It serves only the configured paths, and has
// no directory listings.
package httpserve

import (
	"io"
	"net/netip"
)

// Config lists what is served.
type Config struct {
	Files []File
	// Allow, if set, reports whether a client may make requests. It is called from many goroutines.
	Allow func(client netip.Addr) bool
	// OnFetch, if set, is called for each request after the response is sent. It is called from many goroutines
	// and must not block.
	OnFetch func(Fetch)
}

// File is one URL path. A path that ends in .ign has Ignition's media type.
type File struct {
	// Path starts with a slash.
	Path string
	// Open is called for each request. If it is nil or fails, the status is 503, because Ignition retries after a
	// 503 but gives up after any 4xx.
	Open func() (io.ReadSeekCloser, error)
	// Only, if set, is the only client that may download the file. Other clients may still use HEAD.
	Only netip.Addr
	// Withdrawn makes the server return 403 for this file to every client.
	Withdrawn bool
}

// Fetch describes a request and its response. Method and Path come from the client and are not sanitized.
type Fetch struct {
	Client       netip.Addr
	Method, Path string
	Status       int
	// Complete means that a file was sent up to its last byte.
	Complete bool
}
