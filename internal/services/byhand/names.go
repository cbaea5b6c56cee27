package byhand

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/internal/layout"
)

func (s Services) missingNames(ctx context.Context) (missing []string) {
	if _, err := s.ask(ctx, "api."+s.Plan.Domain, dns.TypeA); err != nil {
		return []string{"no DNS server answers on " + s.address(layout.PortDNS)}
	}
	note := func(format string, args ...any) { missing = append(missing, fmt.Sprintf(format, args...)) }
	forward := func(subject, label string, want netip.Addr) {
		switch found, _ := s.ask(ctx, label+"."+s.Plan.Domain, dns.TypeA); {
		case len(found) == 0:
			note("%s has no A record", subject)
		case !slices.Equal(found, []string{want.String()}):
			note("%s resolves to %s, not %s", subject, strings.Join(found, " and "), want)
		}
	}
	forward("api."+s.Plan.Domain, "api", s.Plan.Services)
	forward("api-int."+s.Plan.Domain, "api-int", s.Plan.Services)
	forward("*.apps."+s.Plan.Domain, "any-name-at-all.apps", s.Plan.Services)
	for _, node := range s.Plan.Nodes {
		forward(node.Name, node.Name, node.Address)
		reverse, _ := dns.ReverseAddr(node.Address.String())
		switch found, _ := s.ask(ctx, reverse, dns.TypePTR); {
		case len(found) == 0:
			note("%s has no PTR record", node.Name)
		case !slices.Contains(found, node.Name+"."+s.Plan.Domain) && !slices.Contains(found, node.Name):
			note("the PTR record of %s names %q", node.Name, found[0])
		}
	}
	if found, _ := s.ask(ctx, "quay.io."+s.Plan.Domain, dns.TypeA); len(found) > 0 {
		note("a wildcard covers all of %s, and will catch outside names that are tried with the search domain; keep it under apps", s.Plan.Domain)
	}
	return missing
}

// ask gives the addresses or names in the answer.
func (s Services) ask(ctx context.Context, name string, kind uint16) (found []string, err error) {
	client := dns.Client{Timeout: askLimit}
	reply, _, err := client.ExchangeContext(ctx, new(dns.Msg).SetQuestion(dns.Fqdn(name), kind), s.address(layout.PortDNS))
	if err != nil {
		return nil, err
	}
	for _, record := range reply.Answer {
		switch record := record.(type) {
		case *dns.A:
			found = append(found, record.A.String())
		case *dns.PTR:
			found = append(found, strings.ToLower(strings.TrimSuffix(record.Ptr, ".")))
		}
	}
	return found, nil
}
