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

// dnsAnswer is what a server made of a query for a name's address.
type dnsAnswer struct {
	server  netip.AddrPort
	name    string
	address string
	// failure is empty for any real answer, "no such name" included.
	failure string
}

// upstreams lists the servers that the cluster's DNS forwards to.
func upstreams(s Subject) []netip.AddrPort {
	if stated := s.Record.Plan.UpstreamDNS; len(stated) > 0 {
		return stated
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

// queryAll asks every server for every name at once.
func queryAll(ctx context.Context, servers []netip.AddrPort, names ...string) []dnsAnswer {
	answers := make([]dnsAnswer, len(servers)*len(names))
	var asking sync.WaitGroup
	for i := range answers {
		asking.Go(func() { answers[i] = queryAddress(ctx, servers[i/len(names)], names[i%len(names)]) })
	}
	asking.Wait()
	return answers
}

func queryAddress(ctx context.Context, server netip.AddrPort, name string) dnsAnswer {
	result := dnsAnswer{server: server, name: name}
	client, query := dns.Client{Timeout: 1500 * time.Millisecond}, new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeA)
	reply, _, err := client.ExchangeContext(ctx, query, server.String())
	if err != nil {
		// One datagram may be lost.
		reply, _, err = client.ExchangeContext(ctx, query, server.String())
	}
	switch {
	case err != nil:
		result.failure = "does not answer"
	case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
		result.failure = "answers " + dns.RcodeToString[reply.Rcode]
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

const otherUpstreamRemedy = "name a server that works in lab.yaml: `network: {upstreamDNS: [ADDRESS]}`."

func judgeResolvers(s Subject, answers []dnsAnswer) verdict {
	var good, bad []string
	for _, a := range answers {
		if a.failure == "" {
			good = append(good, a.server.String())
		} else {
			bad = append(bad, fmt.Sprintf("%s %s for %s", a.server, a.failure, a.name))
		}
	}
	remedy := "Mend the host's DNS (`resolvectl status`, or /etc/resolv.conf), or " + otherUpstreamRemedy
	if len(s.Record.Plan.UpstreamDNS) > 0 {
		remedy = "Correct network.upstreamDNS in lab.yaml, or remove it to follow the host's resolver."
	}
	switch {
	case len(good) == 0:
		return warned("no upstream DNS server works, so the nodes cannot look up a registry").withEvidence(bad...).withRemedy("%s", remedy)
	case len(bad) > 0:
		return warned("an upstream DNS server does not work, which slows the nodes' lookups").withEvidence(bad...).withRemedy("%s", remedy)
	}
	return passed("answered by %s", strings.Join(good, ", "))
}

// gatherWildcards asks for names that cannot exist: in the cluster's domain, beside it, and nowhere.
func gatherWildcards(ctx context.Context, s Subject) ([]dnsAnswer, error) {
	label, planned := "upikit-"+strings.ToLower(rand.Text()[:12]), s.Record.Plan
	return queryAll(ctx, upstreams(s), label+".invalid", label+strings.TrimPrefix(planned.Domain, planned.Cluster), label+"."+planned.Domain), nil
}

func judgeWildcards(_ Subject, answers []dnsAnswer) verdict {
	for _, a := range answers {
		if a.address == "" {
			continue
		}
		seen := fmt.Sprintf("%s gives %s for %s", a.server, a.address, a.name)
		_, parent, _ := strings.Cut(a.name, ".")
		if parent == "invalid" {
			return warned("the upstream DNS invents addresses for names that do not exist, which misleads pods' search lists").withEvidence(seen).
				withRemedy("Turn that off in the router, or %s", otherUpstreamRemedy)
		}
		return warned("the upstream DNS has a wildcard for *.%s, which captures outside names wherever that domain is searched", parent).withEvidence(seen).
			withRemedy("Remove the wildcard, choose another baseDomain in install-config.yaml, or %s", otherUpstreamRemedy)
	}
	if !slices.ContainsFunc(answers, func(a dnsAnswer) bool { return a.failure == "" }) {
		return unknown(errors.New("no upstream DNS server answers"))
	}
	return passed("names that do not exist get no address")
}
