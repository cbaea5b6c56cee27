package byhand

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/dnszone"
)

// parallelLookups keeps the check short if the server forwards the missing names to an upstream that is not responding.
const parallelLookups = 32

// missingRecords returns one message for each entry of dns.records that the DNS server does not answer as planned.
func (s Services) missingRecords(ctx context.Context) []string {
	records := dnszone.Of(s.Plan).Records()
	problems := make([]string, len(records))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, record := range records {
		lookups.Go(func() error {
			problems[i] = s.checkRecord(ctx, record)
			return nil
		})
	}
	_ = lookups.Wait() // The lookups return no errors.
	return slices.DeleteFunc(problems, func(problem string) bool { return problem == "" })
}

// checkRecord describes what is wrong with one record, or returns "". For an alias whose addresses are in the plan, any
// record that leads to those addresses is correct.
func (s Services) checkRecord(ctx context.Context, record dnszone.Record) string {
	kind := dns.TypeA
	var want []string
	for _, address := range record.Addresses {
		want = append(want, address.String())
	}
	if record.Upstream {
		// A student runs dnsmasq, which cannot serve such an alias. The lesson says so.
		if !s.Plan.ExternalServices {
			return ""
		}
		kind = dns.TypeCNAME
		want = []string{record.Alias}
	}
	found, err := s.lookup(ctx, strings.Replace(record.Name, "*", "any-name-at-all", 1), kind)
	slices.Sort(found)
	slices.Sort(want)
	switch {
	case err != nil:
		return fmt.Sprintf("cannot look up %s (in dns.records): %v", record.Name, err)
	case len(found) == 0:
		return fmt.Sprintf("%s (in dns.records) has no %s record for %s", record.Name, dns.Type(kind), strings.Join(want, " and "))
	case !slices.Equal(found, want):
		return fmt.Sprintf("%s (in dns.records) resolves to %s, not %s", record.Name, strings.Join(found, " and "), strings.Join(want, " and "))
	}
	return ""
}
