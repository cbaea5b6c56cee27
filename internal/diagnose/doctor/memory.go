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

// hostReserve is the memory that is reserved for the host itself.
const hostReserve = 4 * gib

type memoryFacts struct {
	total   int
	running []vm.DomainInfo
	// listErr is the reason why the running VMs could not be listed.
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

// usedByOthers returns the memory of each other running cluster, and the total of the VMs that upikit did not create.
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
	own := peakMemory(s.Record)
	others := 0
	var evidence []string
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		others += clusters[name]
		evidence = append(evidence, fmt.Sprintf("cluster %s uses %s", name, formatGiB(clusters[name])))
	}
	if foreign > 0 {
		evidence = append(evidence, "other VMs may use up to "+formatGiB(foreign))
	}
	facts := fmt.Sprintf("the nodes need %s of memory, and the host has %s", formatGiB(own), formatGiB(f.total))
	if others+foreign > 0 {
		facts += fmt.Sprintf(", with %s already allocated to running VMs", formatGiB(others+foreign))
	}
	if f.listErr != nil {
		facts += " (could not check the memory of running VMs)"
	}
	room := f.total - hostReserve - others - foreign
	var v verdict
	switch {
	// VMs that upikit did not create may use far less than their allocation, so they never block an install.
	case 2*(own+others) > 3*f.total:
		v = failed("%s", facts)
	case own > room:
		v = warned("%s, which leaves less than %s for the host", facts, formatGiB(hostReserve))
	default:
		return passed("%s", facts)
	}
	remedy := suggestSizes(s.Record, room)
	if len(evidence) > 0 {
		remedy = "Stop the other VMs, or make this cluster smaller. " + remedy
	}
	return v.withEvidence(evidence...).withRemedy("%s", remedy)
}

// suggestSizes suggests lab.yaml lines for a cluster that fits in room MiB. It keeps the number of nodes if it can, and otherwise reduces it.
func suggestSizes(r state.Record, room int) string {
	masters := len(r.Plan.WithRole(report.RoleMaster))
	workers := len(r.Plan.WithRole(report.RoleWorker))
	shapes := [][2]int{{masters, workers}}
	if !r.Generation.AnyNodeBooted() {
		shapes = append(shapes, [2]int{masters, 0}, [2]int{1, 0})
	}
	for _, shape := range shapes {
		lines, ok := shrinkToFit(shape[0], shape[1], room)
		if !ok {
			continue
		}
		advice := "These sizes fit. Put them in lab.yaml, replacing any sizes that are already there:"
		if shape[0] != masters {
			advice = "A single-node cluster fits. Set controlPlane.replicas to 1 in install-config.yaml, and put these lines in lab.yaml:"
		}
		return advice + "\n" + strings.Join(lines, "\n")
	}
	return fmt.Sprintf("OKD is unlikely to run in the %s that is available. Use a host with more memory.", formatGiB(max(room, 0)))
}

// shrinkToFit lowers the default sizes by whole GiB until they fit, but never below half of OKD's minimum.
func shrinkToFit(masters, workers, room int) ([]string, bool) {
	for master := 16; master >= 8; master-- {
		left := room/gib - masters*master
		bootstrap := min(left, 16)
		worker := min(left/cmp.Or(workers, 1), 8)
		// Shrink the control plane further if the other nodes would be too small. A single node runs everything, so it needs more.
		workersTooSmall := workers > 0 && worker < master/2
		singleNodeTooSmall := masters == 1 && master < 12
		if bootstrap < 8 || workersTooSmall || singleNodeTooSmall {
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
