package machine

import (
	"context"
	"fmt"
	"strings"

	"github.com/upikit/upikit/internal/state"
)

// ReviewByHand says what is missing from the nodes of a role that a student has made. It also
// records each node that runs, since the configs can then no longer change.
func (g Group) ReviewByHand(ctx context.Context) ([]string, error) {
	_, nodes, err := g.desiredNodes(ctx)
	var missing []string
	for _, n := range nodes {
		if n.External {
			continue
		}
		if fault := n.manualSetupProblem(); fault != "" {
			missing = append(missing, fault)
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
		return n.Name + " has no disk " + n.Disks()[0].Top
	case n.domain == nil:
		return n.Name + " has a disk, but libvirt has no domain " + n.DomainName()
	case !strings.EqualFold(n.domain.MAC, n.MAC):
		return fmt.Sprintf("%s has the MAC %s, and gets its address only as %s", n.Name, n.domain.MAC, n.MAC)
	case !n.running():
		return n.Name + " is defined, but " + n.domain.State
	case n.domain.DirectKernel:
		return n.Name + " still runs the live system"
	}
	return ""
}
