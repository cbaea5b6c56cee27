package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/plan"
)

type claimFacts struct {
	claims []plan.Claim
	// listErr is why some may be missing.
	listErr error
}

func gatherClaims(_ context.Context, s Subject) (facts claimFacts, _ error) {
	facts.claims, facts.listErr = s.Claims()
	return facts, nil
}

func (f claimFacts) overlapping(subnet netip.Prefix) []plan.Claim {
	return slices.DeleteFunc(slices.Clone(f.claims), func(c plan.Claim) bool { return !c.Prefix.Overlaps(subnet) })
}

func judgeSubnet(s Subject, f claimFacts) verdict {
	subnet := s.Record.Plan.Subnet
	clashes := f.overlapping(subnet)
	switch {
	case len(clashes) == 0 && f.listErr != nil:
		return unknown(fmt.Errorf("%s is free as far as can be seen, but %w", subnet, f.listErr))
	case len(clashes) == 0:
		return passed("nothing else on the host uses %s", subnet)
	}
	v := failed("the subnet %s overlaps %s, in use by %s", subnet, clashes[0].Prefix, clashes[0].Owner)
	advice := "set network.subnet in lab.yaml to a free private network"
	if free, _ := plan.FreeSubnet(f.claims); free.IsValid() {
		advice = fmt.Sprintf("set `network: {subnet: %s}` in lab.yaml", free)
	}
	return v.withRemedy("Move the other network (`ip route show table all` lists the routes), or %s; a cluster that exists needs `upikit destroy` first.", advice)
}
