// Package httpserve hands out Ignition configs and boot files. It serves only
// the paths that it is given, and lists nothing.
package httpserve

import (
	"io"
	"net/netip"
)

// Config lists what is served.
type Config struct {
	Files []File
	// Allow, if set, says which clients are served at all. It is called from many goroutines.
	Allow func(client netip.Addr) bool
	// OnFetch, if set, hears of each request once it is answered. It is called
	// from many goroutines and must not block.
	OnFetch func(Fetch)
}

// File is one URL path. A path that ends in .ign has Ignition's media type.
type File struct {
	// Path starts with a slash.
	Path string
	// Open is called for each request. While it is nil or fails the answer is 503,
	// which Ignition retries; it gives up on any 4xx.
	Open func() (io.ReadSeekCloser, error)
	// Only, if set, is the one client that gets the body. Others may still use HEAD.
	Only netip.Addr
	// Withdrawn files are refused to everyone.
	Withdrawn bool
}

// Fetch is a request and how it was answered. Method and Path are the client's own text.
type Fetch struct {
	Client       netip.Addr
	Method, Path string
	Status       int
	// Complete means that a file was sent up to its last byte.
	Complete bool
}
