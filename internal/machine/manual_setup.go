package machine

import (
	"context"
	"fmt"
	"strings"

	"github.com/upikit/upikit/internal/state"
)

// ReviewManualSetup lists what is still missing from the group's nodes when a student creates them manually. It also records
// each running node as booted, because the configs must not change after a boot.
func (g Group) ReviewManualSetup(ctx context.Context) ([]string, error) {
	_, nodes, err := g.desiredNodes(ctx)
	var missing []string
	for _, n := range nodes {
		if n.External {
			continue
		}
		if problem := n.manualSetupProblem(); problem != "" {
			missing = append(missing, problem)
		}
		if !n.running() || n.booted() {
			continue
		}
		if err := g.Fleet.updateBoot(n, func(boot *state.Boot) { boot.Confirmed = !n.installing() }); err != nil {
			return nil, err
		}
	}
	return missing, err
}

func (n node) manualSetupProblem() string {
	switch {
	case !n.hasBootDisk():
		return n.Name + " has no disk: volume " + n.Disks()[0].Top + " is missing"
	case n.domain == nil:
		return n.Name + " has a disk, but libvirt has no domain named " + n.DomainName()
	case !strings.EqualFold(n.domain.MAC, n.MAC):
		return fmt.Sprintf("%s has the MAC address %s, but needs %s to get its IP address", n.Name, n.domain.MAC, n.MAC)
	case !n.running():
		return n.Name + " is defined but not running (state: " + n.domain.State + ")"
	case n.domain.DirectKernel:
		return n.Name + " is still running the live system"
	}
	return ""
}
