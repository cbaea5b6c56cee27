package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/report"
)

// hostFacts is what libvirt says of one hypervisor.
type hostFacts struct {
	uri  string
	free int
	err  error
}

func gatherHosts(ctx context.Context, s Subject) ([]hostFacts, error) {
	uris := s.Record.Hypervisors()
	facts := make([]hostFacts, len(uris))
	var asking sync.WaitGroup
	for i, uri := range uris {
		asking.Go(func() {
			hypervisor, err := s.Hosts(uri)
			if err == nil && !s.Emulate {
				err = hypervisor.CheckKVM(ctx)
			}
			if facts[i].uri = uri; err == nil {
				facts[i].free, err = machine.FreeMemory(ctx, hypervisor, s.Record.Libvirt.Pool, s.Record.ID)
			}
			facts[i].err = machine.Blame(s.Record.Plan, uri, err)
		})
	}
	asking.Wait()
	return facts, nil
}

// judgeHosts holds each host to the bounds that the memory check sets for a single one.
func judgeHosts(s Subject, hosts []hostFacts) verdict {
	const cure = "Make the nodes smaller in lab.yaml, add a host, or move one with nodes.NAME.host."
	result := passed("%d hosts answer, and have room for their nodes", len(hosts))
	for _, host := range hosts {
		if host.err != nil {
			failure := report.Classify(host.err, report.KindHost)
			return failed("%s", failure.Message).withRemedy("%s", failure.Remedy)
		}
		need := report.Plan{Nodes: slices.DeleteFunc(slices.Clone(neededNodes(s.Record)), func(n report.Node) bool { return n.Host != host.uri })}.PeakMemoryMiB()
		facts := fmt.Sprintf("the nodes on %s need %s, and it has %s to spare", s.Record.Plan.HostName(host.uri), formatGiB(need), formatGiB(max(host.free, 0)))
		if 2*need > 3*host.free && need > 0 {
			return failed("%s", facts).withRemedy(cure)
		} else if need > host.free-hostReserve && need > 0 {
			result = warned("%s", facts).withRemedy(cure)
		}
	}
	return result
}
