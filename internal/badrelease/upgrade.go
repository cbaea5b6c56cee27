package badrelease

import "strings"

// Upgrade is an upgrade that is known to fail, although both releases can be installed.
type Upgrade struct {
	// From and To are each a release, or a minor version such as "4.15." for all of its releases. An empty From stands
	// for every release.
	From, To string
	// Reason is a clause that describes the failure.
	Reason string
	Source string
}

const okdIssues = "https://github.com/okd-project/okd/issues/"

var upgrades = []Upgrade{
	{
		To:     "4.14.0-0.okd-2023-11-12-042703",
		Reason: "the nodes get an older CRI-O than they had, and do not become Ready again",
		Source: okdIssues + "1798",
	},
	{
		From:   "4.15.",
		To:     "4.16.",
		Reason: "the change from Fedora CoreOS to CentOS Stream CoreOS needs manual steps",
		Source: "https://github.com/okd-project/okd-web (docs/project/upgrade-notes)",
	},
	{
		From:   "4.21.0-okd-scos.11",
		To:     "4.22.0-okd-scos.0",
		Reason: "one report shows the upgrade stuck before the network and machine-config operators",
		Source: okdIssues + "2334",
	},
	{
		To:     "5.0.0-okd-scos.1",
		Reason: "a cluster may be unable to verify the release's signature",
		Source: blockedEdges,
	},
}

// LookupUpgrade returns the known problem of an upgrade. An upgrade to a bad release is always a problem.
func LookupUpgrade(from, to string) (Upgrade, bool) {
	if release, bad := Lookup(to); bad {
		return Upgrade{To: to, Reason: release.Reason, Source: release.Source}, true
	}
	for _, upgrade := range upgrades {
		if matches(upgrade.From, from) && matches(upgrade.To, to) {
			return upgrade, true
		}
	}
	return Upgrade{}, false
}

func matches(pattern, name string) bool {
	if pattern == "" || strings.HasSuffix(pattern, ".") {
		return strings.HasPrefix(name, pattern)
	}
	return name == pattern
}
