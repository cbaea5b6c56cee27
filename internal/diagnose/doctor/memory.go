package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// hostReserve is the memory left to the host itself.
const hostReserve = 4 * gib

type memoryFacts struct {
	total   int
	running []vm.DomainInfo
	// listErr is why the running machines are not known.
	listErr error
}

func gatherMemory(ctx context.Context, s Subject) (memoryFacts, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return memoryFacts{}, err
	}
	facts := memoryFacts{total: int(info.Totalram>>20) * int(info.Unit)}
	facts.running, facts.listErr = runningDomains(ctx, s)
	return facts, nil
}

// neededNodes lists the nodes that a cluster has or will have.
func neededNodes(r state.Record) []report.Node {
	if r.Generation.BootstrapComplete.IsZero() {
		return r.Plan.Nodes
	}
	return r.Plan.Members()
}

func peakMemory(r state.Record) int { return report.Plan{Nodes: neededNodes(r)}.PeakMemoryMiB() }

// usedByOthers gives the memory of each other running cluster, and of the machines that upikit did not make.
func (f memoryFacts) usedByOthers(s Subject) (clusters map[string]int, foreign int) {
	clusters = map[string]int{}
	for _, domain := range f.running {
		switch domain.Owner.ID {
		case s.Record.ID:
		case "":
			foreign += domain.MemoryMiB
		default:
			clusters[domain.Owner.Cluster] += domain.MemoryMiB
		}
	}
	for _, other := range s.Others {
		if now := clusters[other.Plan.Cluster]; now > 0 && other.Generation.NodesComplete.IsZero() {
			clusters[other.Plan.Cluster] = max(now, peakMemory(other))
		}
	}
	return clusters, foreign
}

func judgeMemory(s Subject, f memoryFacts) verdict {
	clusters, foreign := f.usedByOthers(s)
	own, others := peakMemory(s.Record), 0
	var evidence []string
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		others += clusters[name]
		evidence = append(evidence, fmt.Sprintf("cluster %s takes %s", name, formatGiB(clusters[name])))
	}
	if foreign > 0 {
		evidence = append(evidence, "other machines may take "+formatGiB(foreign))
	}
	facts := fmt.Sprintf("the nodes need %s, and the host has %s", formatGiB(own), formatGiB(f.total))
	if others+foreign > 0 {
		facts += fmt.Sprintf(", with %s promised to running machines", formatGiB(others+foreign))
	}
	if f.listErr != nil {
		facts += " (running machines could not be counted)"
	}
	room := f.total - hostReserve - others - foreign
	var v verdict
	switch {
	// Other people's machines may use far less than they were given, so they never stop an install.
	case 2*(own+others) > 3*f.total:
		v = failed("%s", facts)
	case own > room:
		v = warned("%s, which leaves the host under %s", facts, formatGiB(hostReserve))
	default:
		return passed("%s", facts)
	}
	remedy := suggestSizes(s.Record, room)
	if len(evidence) > 0 {
		remedy = "Stop the other machines, or make this cluster smaller. " + remedy
	}
	return v.withEvidence(evidence...).withRemedy("%s", remedy)
}

// suggestSizes gives the lines of a cluster that fits in room: the same nodes if it can, or else fewer.
func suggestSizes(r state.Record, room int) string {
	masters, workers := len(r.Plan.WithRole(report.RoleMaster)), len(r.Plan.WithRole(report.RoleWorker))
	shapes := [][2]int{{masters, workers}}
	if !r.Generation.AnyNodeBooted() {
		shapes = append(shapes, [2]int{masters, 0}, [2]int{1, 0})
	}
	for _, shape := range shapes {
		lines, ok := shrinkToFit(shape[0], shape[1], room)
		if !ok {
			continue
		}
		advice := "These sizes fit; put them in lab.yaml, in place of any others:"
		if shape[0] != masters {
			advice = "A single node fits. Set controlPlane.replicas to 1 in install-config.yaml, and in lab.yaml:"
		}
		return advice + "\n" + strings.Join(lines, "\n")
	}
	return fmt.Sprintf("No sizes that OKD is likely to run with fit in the %s that are left; use a host with more memory.", formatGiB(max(room, 0)))
}

// shrinkToFit lowers the default sizes by whole GiB until they fit, but never below half of OKD's minimum.
func shrinkToFit(masters, workers, room int) ([]string, bool) {
	for master := 16; master >= 8; master-- {
		left := room/gib - masters*master
		bootstrap, worker := min(left, 16), min(left/cmp.Or(workers, 1), 8)
		// The control plane gives way too, rather than starve the rest. A single node carries everything.
		if bootstrap < 8 || worker < master/2 && workers > 0 || masters == 1 && master < 12 {
			continue
		}
		pool := fmt.Sprintf("workers: {count: %d, memory: %dGi}", workers, worker)
		if workers == 0 {
			pool = "workers: {count: 0}"
		}
		return []string{fmt.Sprintf("bootstrap: {memory: %dGi}", bootstrap), fmt.Sprintf("controlPlane: {memory: %dGi}", master), pool}, true
	}
	return nil, false
}
