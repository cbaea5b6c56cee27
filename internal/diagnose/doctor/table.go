package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/report"
)

// Occasion is a set of moments at which checks matter.
type Occasion uint

// The occasions.
const (
	// Recording is before a new cluster is first recorded: a refusal then pins nothing, so the files stay free to change.
	Recording Occasion = 1 << iota
	// Starting is while a machine has yet to be started.
	Starting
	// Installing is until every node has joined.
	Installing
	// Released is once the release is known, and until a machine has booted.
	Released
	// Planning is at every `up`, while the subnet is chosen.
	Planning
	// Always is each of them.
	Always = Recording | Starting | Installing | Released | Planning
)

// The checks that callers name.
const (
	Libvirt = "libvirt"
	CPU     = "cpu"
	Subnet  = "subnet"
)

const architecture = "architecture"

type check struct {
	name  string
	when  Occasion
	limit time.Duration
	run   func(context.Context, Subject) verdict
}

// LibvirtLimit is long because a daemon's first answer waits for its probe of QEMU.
const LibvirtLimit = 30 * time.Second

func table() []check {
	const local = 5 * time.Second
	return []check{
		{architecture, Planning, LibvirtLimit, halves(gatherArchitectures, judgeArchitectures)},
		{Libvirt, Recording | Starting, LibvirtLimit, halves(gatherLibvirt, judgeLibvirt)},
		{"kvm", Recording | Starting, LibvirtLimit, halves(gatherKVM, judgeKVM)},
		{CPU, Recording | Starting | Released, local, halves(gatherCPU, judgeCPU)},
		{"memory", Recording | Starting, LibvirtLimit, halves(gatherMemory, judgeMemory)},
		{"disk", Recording | Starting, LibvirtLimit, halves(gatherSpace, judgeSpace)},
		{"disk-latency", Installing, LibvirtLimit, halves(gatherLatency, judgeLatency)},
		{"pool-access", Recording | Starting, LibvirtLimit, halves(gatherAccess, judgeAccess)},
		{Subnet, Planning, LibvirtLimit, halves(gatherClaims, judgeSubnet)},
		{"hosts", Recording | Starting, LibvirtLimit, halves(gatherHosts, judgeHosts)},
		{"addresses", Recording | Starting, local, halves(gatherNeighbours, judgeNeighbours)},
		{"mtu", Installing, local, halves(gatherPaths, judgeMTU)},
		{"forwarding", Installing, local, halves(gatherRules, judgeForwarding)},
		{"dns", Installing, local, halves(gatherResolvers, judgeResolvers)},
		{"dns-wildcard", Installing, local, halves(gatherWildcards, judgeWildcards)},
		{"clock", Installing, local, halves(gatherClock, judgeClock)},
		{"release-image", Released, pullLimit + local, halves(gatherPull, judgePull)},
	}
}

// Names lists the checks that matter on any of the occasions.
func Names(when Occasion) []string {
	var names []string
	for _, c := range table() {
		if c.when&when != 0 {
			names = append(names, c.name)
		}
	}
	return names
}

// CheckNames refuses a name that no check has.
func CheckNames(names []string) error {
	known := Names(Always)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return report.Errorf(report.KindUsage, "there is no check named %.40q; the checks are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
