package byhand

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/dnsquery"
)

func (s Services) missingNames(ctx context.Context) (missing []string) {
	if _, err := dnsquery.Lookup(ctx, s.address(layout.PortDNS), "api."+s.Plan.Domain, dns.TypeA); err != nil {
		return []string{"no DNS server is responding on " + s.address(layout.PortDNS)}
	}
	note := func(format string, args ...any) { missing = append(missing, fmt.Sprintf(format, args...)) }
	forward := func(subject, name string, want netip.Addr) {
		switch found, err := s.lookup(ctx, name, dns.TypeA); {
		case err != nil:
			note("cannot look up the A record of %s: %v", subject, err)
		case len(found) == 0:
			note("%s has no A record", subject)
		case !slices.Equal(found, []string{want.String()}):
			note("%s resolves to %s, not %s", subject, strings.Join(found, " and "), want)
		}
	}
	forward("api."+s.Plan.Domain, "api."+s.Plan.Domain, s.Plan.Services)
	forward("api-int."+s.Plan.Domain, "api-int."+s.Plan.Domain, s.Plan.Services)
	forward("*.apps."+s.Plan.Domain, dnsquery.AnyRoute+"."+s.Plan.Domain, s.Plan.Services)
	for _, node := range s.Plan.Nodes {
		name := s.Plan.DNSName(node)
		short, _, _ := strings.Cut(name, ".")
		subject := node.Name
		if name != node.Name+"."+s.Plan.Domain {
			subject = name + " (" + node.Name + ")"
		}
		forward(subject, name, node.Address)
		reverse, _ := dns.ReverseAddr(node.Address.String())
		switch found, err := s.lookup(ctx, reverse, dns.TypePTR); {
		case err != nil:
			note("cannot look up the PTR record of %s: %v", subject, err)
		case len(found) == 0:
			note("%s has no PTR record", subject)
		case !slices.Contains(found, name) && !slices.Contains(found, short):
			note("the PTR record of %s points to %q", subject, found[0])
		}
	}
	if found, _ := s.lookup(ctx, "quay.io."+s.Plan.Domain, dns.TypeA); len(found) > 0 {
		note("a wildcard record covers all of %s, so it also matches external names with the search domain appended; "+
			"limit the wildcard to *.apps", s.Plan.Domain)
	}
	return append(missing, s.missingRecords(ctx)...)
}

// lookup sends a DNS query and returns the addresses or names in the answer. It returns an error if the answer does not
// say whether the record exists.
func (s Services) lookup(ctx context.Context, name string, kind uint16) (found []string, err error) {
	answer, err := dnsquery.Lookup(ctx, s.address(layout.PortDNS), name, kind)
	switch {
	case err != nil:
		return nil, errors.New("the DNS server did not respond")
	case !answer.Conclusive:
		return nil, fmt.Errorf("the DNS server responded with %s; add the record, or check the server's log", answer.Code)
	}
	return answer.Values, nil
}
