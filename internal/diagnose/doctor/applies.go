package doctor

import (
	"context"
	"slices"

	"github.com/upikit/upikit/report"
)

// Applies says whether a check matters to a plan.
func Applies(name string, plan report.Plan) bool { return skipReason(name, plan) == "" }

// skipReason says why a check does not matter to a plan, and is empty if it does.
func skipReason(name string, plan report.Plan) string {
	switch {
	case slices.Contains([]string{Subnet, "dns", "dns-wildcard", "clock", "release-image"}, name):
	case name == "hosts" && !plan.Spread():
		return "every machine is on this host"
	case name == "addresses" && plan.Bridge == "":
		return "the nodes are on no bridge of yours"
	case name == "hosts", name == "addresses":
	case !plan.Virtual():
		return "every node is external"
	case name == architecture:
	case plan.Spread():
		return "the machines are on several hosts"
	case !plan.NAT() && (name == "mtu" || name == "forwarding"):
		return "this host does not route the nodes' traffic"
	}
	return ""
}

// forPlan is the check as it applies to a plan.
func (c check) forPlan(plan report.Plan) check {
	switch {
	case c.name == Subnet && !plan.NAT():
		c.run = gatherAndJudge(gatherLAN, judgeLAN)
	case !Applies(c.name, plan):
		c.run = func(context.Context, Subject) verdict { return skipped("%s", skipReason(c.name, plan)) }
	}
	return c
}
