// Package resolver makes a cluster's names resolve on the host. It never writes resolv.conf, and
// sends the services only their own zone, which they never forward, so no query can go round.
package resolver

import (
	"context"
	"net/netip"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/internal/host/hostfile"
	"github.com/upikit/upikit/report"
)

// Cluster is whose names are to resolve. Removal needs no Plan.
type Cluster struct {
	Owner  hostfile.Owner
	Plan   report.Plan
	Bridge string
	// Dir is the cluster's serve directory.
	Dir string
}

// Method is one way to make the names resolve.
type Method interface {
	// Place names the file or the link that it changes.
	Place() string
	// Change says what Apply does, as an order.
	Change() string
	// Present says whether there is anything to remove, and Current whether there is nothing to apply.
	Present() bool
	Current(context.Context) bool
	Apply(context.Context) error
	// Remove is fine with nothing to remove.
	Remove(context.Context) error
}

// Methods lists every method, whether or not this host can use it.
func (c Cluster) Methods() []Method { return []Method{resolved{c}, c.dnsmasq(), c.hosts()} }

// Choose picks the method for the resolver that the host's programs really ask. One that merely runs does not count.
func (c Cluster) Choose(ctx context.Context) Method {
	server := firstServer("/etc/resolv.conf")
	switch {
	// resolved's settings belong to a link, and only a bridge of upikit's own may be changed.
	case server == netip.AddrFrom4([4]byte{127, 0, 0, 53}) && c.Plan.NAT() && resolvedAnswers(ctx):
		return resolved{c}
	case server.IsLoopback() && c.dnsmasq().usable(ctx):
		return c.dnsmasq()
	}
	return c.hosts()
}

func firstServer(path string) netip.Addr {
	conf, err := dns.ClientConfigFromFile(path)
	if err != nil || len(conf.Servers) == 0 {
		return netip.Addr{}
	}
	server, _ := netip.ParseAddr(conf.Servers[0])
	return server
}
