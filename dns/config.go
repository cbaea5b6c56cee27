// Package dns serves a cluster's zone and its reverse zone, and forwards other
// names for the cluster's own subnet.
//
// Make a [Server] with [New], and hand open sockets to [Server.Serve].
// [Server.Update] changes the zone while it runs.
package dns

import "net/netip"

// Config describes the zone and where other names go.
type Config struct {
	// Domain is the zone. No name in it is ever forwarded.
	Domain string
	// Subnet is the IPv4 network of the reverse zone, and holds the only clients that may ask for other names.
	Subnet netip.Prefix
	// ZoneOnly is set instead of Subnet. Then nothing is forwarded for anyone, and only the records have reverse names.
	ZoneOnly bool
	Records  []Record
	// Upstreams are tried in order. If there are none, the servers in ResolvConf are.
	Upstreams []netip.AddrPort
	// ResolvConf is followed as it changes. The default is /etc/resolv.conf.
	ResolvConf string
	// OnQuery, if set, hears of each query just before its answer is sent.
	// It is called from many goroutines and must not block.
	OnQuery func(Query)
}

// Record is an A record and, unless it is a wildcard, the matching PTR record.
type Record struct {
	// Name is relative to the domain: "api", or "*.apps" for every name under apps.
	Name    string
	Address netip.Addr
}

// Query is a question and how it was answered.
type Query struct {
	Client netip.Addr
	// Name is in zone-file form, as the client spelled it.
	Name string
	// Type and Result are mnemonics, such as "AAAA" and "NXDOMAIN".
	Type, Result string
	Forwarded    bool
	// Err says why no upstream server answered a forwarded query.
	Err error
}
