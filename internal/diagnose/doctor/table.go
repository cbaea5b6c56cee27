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
	timeout time.Duration
	run   func(context.Context, Subject) verdict
}

// LibvirtLimit is long because a daemon's first answer waits for its probe of QEMU.
const LibvirtLimit = 30 * time.Second

func allChecks() []check {
	const local = 5 * time.Second
	return []check{
		{architecture, Planning, LibvirtLimit, gatherAndJudge(gatherArchitectures, judgeArchitectures)},
		{Libvirt, Recording | Starting, LibvirtLimit, gatherAndJudge(gatherLibvirt, judgeLibvirt)},
		{"kvm", Recording | Starting, LibvirtLimit, gatherAndJudge(gatherKVM, judgeKVM)},
		{CPU, Recording | Starting | Released, local, gatherAndJudge(gatherCPU, judgeCPU)},
		{"memory", Recording | Starting, LibvirtLimit, gatherAndJudge(gatherMemory, judgeMemory)},
		{"disk", Recording | Starting, LibvirtLimit, gatherAndJudge(gatherSpace, judgeSpace)},
		{"disk-latency", Installing, LibvirtLimit, gatherAndJudge(gatherLatency, judgeLatency)},
		{"pool-access", Recording | Starting, LibvirtLimit, gatherAndJudge(gatherAccess, judgeAccess)},
		{Subnet, Planning, LibvirtLimit, gatherAndJudge(gatherClaims, judgeSubnet)},
		{"hosts", Recording | Starting, LibvirtLimit, gatherAndJudge(gatherHosts, judgeHosts)},
		{"addresses", Recording | Starting, local, gatherAndJudge(gatherNeighbours, judgeNeighbours)},
		{"mtu", Installing, local, gatherAndJudge(gatherPaths, judgeMTU)},
		{"forwarding", Installing, local, gatherAndJudge(gatherRules, judgeForwarding)},
		{"dns", Installing, local, gatherAndJudge(gatherResolvers, judgeResolvers)},
		{"dns-wildcard", Installing, local, gatherAndJudge(gatherWildcards, judgeWildcards)},
		{"clock", Installing, local, gatherAndJudge(gatherClock, judgeClock)},
		{"release-image", Released, pullTimeout + local, gatherAndJudge(gatherPull, judgePull)},
	}
}

// Names lists the checks that matter on any of the occasions.
func Names(when Occasion) []string {
	var names []string
	for _, c := range allChecks() {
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
