package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

const (
	// transientDelay is longer than the temporary states that a VM is in while libvirt starts, stops or saves it.
	transientDelay = 4 * time.Second
	// maxSkew is much more than a clock can drift before the node's time service corrects it.
	maxSkew = 5 * time.Minute
)

func (q ruleContext) checkNetworkLink(n Node) []Finding {
	if n.LinkDown != "" {
		domain := q.Status.Name + "-" + n.Name
		finding := q.faults["link-down"].newFinding(n.Name, domain+" "+n.LinkDown, "the interface "+n.LinkDown+" has <link state='down'/> in libvirt")
		finding.Remedy = strings.ReplaceAll(finding.Remedy, "{virsh}", suggest.Virsh(n.Hypervisor))
		return only(finding.withDelay(transientDelay))
	}
	if n.Unplugged == "" {
		return nil
	}
	bridge := cmp.Or(q.Bridge, "upk"+q.Status.ID)
	evidence := n.Unplugged + " is down or is not attached to " + bridge
	return only(q.faults["unplugged"].newFinding(n.Name, n.Unplugged+" master "+bridge, evidence).withDelay(transientDelay))
}

func (q ruleContext) checkClock(n Node) []Finding {
	return q.skewFindings(n.Name, n.Skew, "the node's clock")
}

func (q ruleContext) skewFindings(node string, skew time.Duration, clockName string) []Finding {
	switch {
	case skew < -maxSkew:
		return only(q.faults["clock-behind"].newFinding(node, "", fmt.Sprintf("%s is %s behind this host's", clockName, -skew.Round(time.Second))))
	case skew > maxSkew:
		return only(q.faults["clock-ahead"].newFinding(node, "", fmt.Sprintf("%s is %s ahead of this host's", clockName, skew.Round(time.Second))))
	}
	return nil
}

// checkFirstContact reports a new node that should have contacted the services by now. It works without a log.
func (q ruleContext) checkFirstContact(n Node) []Finding {
	// A node that was installed in place has its whole config on its disk, so it requests none.
	booted := n.InPlace || (n.Console != nil && n.Console.Booted())
	if booted || !q.servicesPredate(n) || q.Status.Phase == report.PhaseInstalled || !n.Client.LastAPI.IsZero() || !n.Client.LastMCS.IsZero() {
		return nil
	}
	running := q.age(n.Started)
	seen := append([]string{fmt.Sprintf("the node started %s ago and is still at stage %q", running, n.Stage)}, lastLogLine(n)...)
	switch {
	case n.Stage == report.StageBooting && running > 4*time.Minute:
		return only(q.faults["no-address"].newFinding(n.Name, "", seen...))
	case (n.Stage == report.StageLease || n.Stage == report.StageDNS) && running > 5*time.Minute:
		return only(q.faults["no-contact"].newFinding(n.Name, "", seen...))
	case n.Stage != report.StageConfig || n.Role == report.RoleBootstrap || q.age(n.Client.ConfigFetched) < 2*time.Minute:
		return nil
	case n.Client.LastQuery.IsZero():
		return only(q.faults["dns-blocked"].newFinding(n.Name, "", "the node has fetched its first config but has never sent a DNS query"))
	default:
		return only(q.faults["port-blocked"].newFinding(n.Name, strconv.Itoa(layout.PortMachineConfig), "the node resolves names but has never connected to this port"))
	}
}

// checkReadiness reports a node that has joined but is not ready. It allows time for the
// network operator to start, and for the reboots that apply a machine config.
func (q ruleContext) checkReadiness(n Node) []Finding {
	trouble, troubled := q.API.NodeProblems[n.Hostname]
	if !troubled || n.Stage != report.StageCSR || q.APIError != "" || q.Upgrade.reboots(n) {
		return nil
	}
	finding := q.faults["node-not-ready"].newFinding(n.Name, "", trouble.Message).withSince(trouble.Since)
	if limit := 15 * time.Minute; q.age(trouble.Since) < limit || q.age(n.Started) < limit {
		finding.Severity = report.SeverityInfo
		finding.onRequestOnly = true
		finding.Message += "; if it has just joined or rebooted, wait a few minutes"
	}
	return only(finding)
}

// checkStalled reports a node that is making no progress. The limit is twice the time that a stage's downloads take on a slow connection.
func (q ruleContext) checkStalled(n Node) []Finding {
	const limit = 30 * time.Minute
	if n.InPlace {
		return q.checkStalledInPlace(n)
	}
	began := n.Started
	if n.Role == report.RoleBootstrap {
		if n.Stage == report.StageServing || q.age(began) < limit || len(q.healthyBackends(layout.PortAPI)) > 0 || !q.servicesPredate(n) {
			return nil
		}
		return only(q.faults["stalled"].newFinding(n.Name, "preparing the control plane", lastLogLine(n)...).withSince(began))
	}
	// The other nodes cannot make progress until a machine config server is up.
	servers := q.healthyBackends(layout.PortMachineConfig)
	if len(servers) == 0 || !q.servicesPredate(n) || (n.Stage != report.StageConfig && n.Stage != report.StageAPI) {
		return nil
	}
	if first := slices.MinFunc(servers, func(a, b control.Backend) int { return a.Since.Compare(b.Since) }); first.Since.After(began) {
		began = first.Since
	}
	if q.age(began) < limit || (q.APIError != "" && n.Stage == report.StageAPI) {
		return nil
	}
	return only(q.faults["stalled"].newFinding(n.Name, "trying to join the cluster", lastLogLine(n)...).withSince(began))
}
