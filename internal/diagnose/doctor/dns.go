package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// dnsAnswer is a server's response to a query for a name's address.
type dnsAnswer struct {
	server  netip.AddrPort
	name    string
	address string
	// failure is empty for any valid response, including "no such name".
	failure string
}

// upstreams lists the servers that the cluster's DNS forwards to.
func upstreams(s Subject) []netip.AddrPort {
	if configured := s.Record.Plan.UpstreamDNS; len(configured) > 0 {
		return configured
	}
	var servers []netip.AddrPort
	if config, err := dns.ClientConfigFromFile("/etc/resolv.conf"); err == nil {
		for _, server := range config.Servers {
			if address, err := netip.ParseAddr(server); err == nil && address != s.Record.Plan.Services {
				servers = append(servers, netip.AddrPortFrom(address, 53))
			}
		}
	}
	if len(servers) == 0 {
		return []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:53")}
	}
	return servers
}

// queryAll queries every server for every name in parallel.
func queryAll(ctx context.Context, servers []netip.AddrPort, names ...string) []dnsAnswer {
	answers := make([]dnsAnswer, len(servers)*len(names))
	var queries sync.WaitGroup
	for i := range answers {
		queries.Go(func() { answers[i] = queryAddress(ctx, servers[i/len(names)], names[i%len(names)]) })
	}
	queries.Wait()
	return answers
}

func queryAddress(ctx context.Context, server netip.AddrPort, name string) dnsAnswer {
	result := dnsAnswer{server: server, name: name}
	client := dns.Client{Timeout: 1500 * time.Millisecond}
	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeA)
	reply, _, err := client.ExchangeContext(ctx, query, server.String())
	if err != nil {
		// Retry once, because a UDP packet can be lost.
		reply, _, err = client.ExchangeContext(ctx, query, server.String())
	}
	switch {
	case err != nil:
		result.failure = "did not respond"
	case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
		result.failure = "returned " + dns.RcodeToString[reply.Rcode]
	default:
		for _, record := range reply.Answer {
			if a, ok := record.(*dns.A); ok {
				result.address = a.A.String()
			}
		}
	}
	return result
}

func gatherResolvers(ctx context.Context, s Subject) ([]dnsAnswer, error) {
	return queryAll(ctx, upstreams(s), "quay.io"), nil
}

const otherUpstreamRemedy = "set a working DNS server in lab.yaml: `network: {upstreamDNS: [ADDRESS]}`."

func judgeResolvers(s Subject, answers []dnsAnswer) verdict {
	var good, bad []string
	for _, a := range answers {
		if a.failure == "" {
			good = append(good, a.server.String())
		} else {
			bad = append(bad, fmt.Sprintf("%s %s for %s", a.server, a.failure, a.name))
		}
	}
	remedy := "Fix the host's DNS (check `resolvectl status` or /etc/resolv.conf), or " + otherUpstreamRemedy
	if len(s.Record.Plan.UpstreamDNS) > 0 {
		remedy = "Correct network.upstreamDNS in lab.yaml, or remove it to use the host's resolver."
	}
	switch {
	case len(good) == 0:
		return warned("no upstream DNS server is working, so the nodes cannot look up a registry").withEvidence(bad...).withRemedy("%s", remedy)
	case len(bad) > 0:
		return warned("an upstream DNS server is not working, which slows down the nodes' lookups").withEvidence(bad...).withRemedy("%s", remedy)
	}
	return passed("got a response from %s", strings.Join(good, ", "))
}

// gatherWildcards queries random names that cannot exist: under .invalid, in the base domain and in the cluster's domain.
func gatherWildcards(ctx context.Context, s Subject) ([]dnsAnswer, error) {
	label := "upikit-" + strings.ToLower(rand.Text()[:12])
	planned := s.Record.Plan
	return queryAll(ctx, upstreams(s), label+".invalid", label+strings.TrimPrefix(planned.Domain, planned.Cluster), label+"."+planned.Domain), nil
}

func judgeWildcards(_ Subject, answers []dnsAnswer) verdict {
	for _, a := range answers {
		if a.address == "" {
			continue
		}
		seen := fmt.Sprintf("%s returned %s for %s", a.server, a.address, a.name)
		_, parent, _ := strings.Cut(a.name, ".")
		if parent == "invalid" {
			return warned("the upstream DNS returns addresses for names that do not exist, which breaks DNS search domains in pods").withEvidence(seen).
				withRemedy("Turn off this feature (NXDOMAIN redirection) in your router, or %s", otherUpstreamRemedy)
		}
		return warned("the upstream DNS has a wildcard record for *.%s, which also matches external names when that domain is a search domain", parent).withEvidence(seen).
			withRemedy("Remove the wildcard record, choose another baseDomain in install-config.yaml, or %s", otherUpstreamRemedy)
	}
	if !slices.ContainsFunc(answers, func(a dnsAnswer) bool { return a.failure == "" }) {
		return unknown(errors.New("no upstream DNS server is responding"))
	}
	return passed("the upstream DNS returns no address for names that do not exist")
}
