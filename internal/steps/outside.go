package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// markJoined finds the external machines that need nobody any more. It asks the API only if the record cannot say.
func (w *World) markJoined(ctx context.Context, machines []machine) {
	var members []kube.Node
	asked := false
	for i := range machines {
		m := &machines[i]
		generation := m.record.Generation
		boot, invited := generation.Boots[m.Name]
		if !m.External || !invited || m.Role == report.RoleBootstrap {
			continue
		}
		if m.joined = generation.NodesComplete.After(boot.At); m.joined {
			continue
		}
		if !asked {
			members, asked = w.members(ctx), true
		}
		m.joined = slices.ContainsFunc(members, func(n kube.Node) bool { return n.Name == m.Hostname })
	}
}

// members is empty if the API does not answer.
func (w *World) members(ctx context.Context) []kube.Node {
	client, err := w.api()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	snapshot, _ := client.Snapshot(ctx, time.Time{})
	return snapshot.Nodes
}

// invite says how to install an external machine. From then on it may have read its config.
func (w *World) invite(stepID string, m machine) error {
	hash, err := w.storedHash(m)
	if err != nil {
		return err
	}
	if err := w.updateBoot(m, func(*state.Boot) {}); err != nil {
		return err
	}
	w.note(stepID, "%s", m.invitation(hash))
	return nil
}

func (m machine) invitation(hash string) string {
	network := m.record.Plan.Subnet.String()
	if m.record.Plan.NAT() {
		network = "this host's bridge " + m.record.Names().Bridge()
	}
	iso := "the live ISO that `openshift-install coreos print-stream-json` names"
	if m.record.Live.ISO != "" {
		iso = "the live ISO, " + m.record.Live.ISO
	}
	ipxe := "Or boot it into iPXE, press Ctrl-B, and type these, which install it with no further question:"
	if m.Boot == report.BootManual {
		ipxe = "Or reach the same prompt from iPXE's (Ctrl-B):"
	}
	return strings.Join(slices.Concat(
		[]string{
			fmt.Sprintf("%s is yours to install, unless you have done so. Connect it to %s. This erases its %s.", m.Name, network, m.Device),
			"Boot it from " + iso + " and type:",
		}, indent(m.consoleCommands(hash)),
		[]string{ipxe}, indent(m.ipxeCommands()),
		[]string{"Afterwards it must boot from its disk."},
	), "\n")
}

func indent(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}
