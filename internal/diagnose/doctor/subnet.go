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
	// listErr is the reason why the list may be incomplete.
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
		return unknown(fmt.Errorf("no conflict found for %s, but the check is incomplete: %w", subnet, f.listErr))
	case len(clashes) == 0:
		return passed("nothing else on the host uses %s", subnet)
	}
	v := failed("the subnet %s overlaps %s, which is in use by %s", subnet, clashes[0].Prefix, clashes[0].Owner)
	advice := "set network.subnet in lab.yaml to an unused private network"
	if free, _ := plan.FreeSubnet(f.claims); free.IsValid() {
		advice = fmt.Sprintf("set `network: {subnet: %s}` in lab.yaml", free)
	}
	return v.withRemedy("Move the other network (list the routes with `ip route show table all`), or %s. "+
		"To change the subnet of an existing cluster, run `upikit destroy` first.", advice)
}
