package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

const (
	// transientDelay outlasts a state that libvirt passes through while it starts, stops or saves a VM.
	transientDelay = 4 * time.Second
	// maxSkew is far more than a clock drifts before the node's time service steps it.
	maxSkew = 5 * time.Minute
)

func (q ruleContext) checkNetworkLink(n Node) []Finding {
	if n.Unplugged == "" {
		return nil
	}
	bridge := cmp.Or(q.Bridge, "upk"+q.Status.ID)
	return only(q.faults["unplugged"].newFinding(n.Name, n.Unplugged+" master "+bridge, n.Unplugged+" is down, or no port of "+bridge).withDelay(transientDelay))
}

func (q ruleContext) checkLogs(n Node) []Finding {
	var findings []Finding
	for _, log := range append([]*Log{n.Console}, n.Journals...) {
		if log == nil {
			continue
		}
		for _, finding := range log.currentFindings(q.faults, n.Name, q.Now) {
			if finding, stands := q.crossCheck(n, finding); stands {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

// crossCheck holds what a log shows against what else is known of the node.
func (q ruleContext) crossCheck(n Node, f Finding) (Finding, bool) {
	const lately = 12 * time.Second
	switch {
	case f.fault.fatal && n.Stage == report.StageReady:
		return f, false
	case f.ID == "port-blocked" && f.subject == strconv.Itoa(layout.PortMachineConfig) && q.age(n.Client.LastMCS) < lately:
		return f, false
	case f.ID == "port-blocked" && f.subject == strconv.Itoa(layout.PortMachineConfig) && q.servicesPredate(n) && n.Client.LastQuery.IsZero():
		return q.faults["dns-blocked"].newFinding(n.Name, "", f.Evidence...).withSince(f.Since), true
	case f.ID == "port-blocked":
		return f.withDelay(transientDelay), true
	case f.ID == "config-wait":
		f.Evidence = q.bootstrapProgress()
	case f.ID == "worker-wait":
		f.onRequestOnly = n.Role == report.RoleBootstrap
	}
	return f, true
}

func (q ruleContext) bootstrapProgress() []string {
	for _, n := range q.Nodes {
		if n.Role == report.RoleBootstrap {
			return append([]string{fmt.Sprintf("%s is at the stage %q", n.Name, n.Stage)}, lastLogLine(n)...)
		}
	}
	return nil
}

func lastLogLine(n Node) []string {
	for _, log := range append(slices.Clone(n.Journals[:min(1, len(n.Journals))]), n.Console) {
		if log != nil && log.last != "" {
			return []string{log.last}
		}
	}
	return nil
}

func (q ruleContext) checkClock(n Node) []Finding { return q.skewFindings(n.Name, n.Skew, "its clock") }

func (q ruleContext) skewFindings(node string, skew time.Duration, whose string) []Finding {
	switch {
	case skew < -maxSkew:
		return only(q.faults["clock-behind"].newFinding(node, "", fmt.Sprintf("%s is %s behind this host's", whose, -skew.Round(time.Second))))
	case skew > maxSkew:
		return only(q.faults["clock-ahead"].newFinding(node, "", fmt.Sprintf("%s is %s ahead of this host's", whose, skew.Round(time.Second))))
	}
	return nil
}

// checkFirstContact finds a new node that the services should have heard from by now. It needs no log.
func (q ruleContext) checkFirstContact(n Node) []Finding {
	booted := n.Console != nil && n.Console.booted
	if booted || !q.servicesPredate(n) || q.Status.Phase == report.PhaseInstalled || !n.Client.LastAPI.IsZero() || !n.Client.LastMCS.IsZero() {
		return nil
	}
	running := q.age(n.Started)
	seen := append([]string{fmt.Sprintf("started %s ago, and still at the stage %q", running, n.Stage)}, lastLogLine(n)...)
	switch {
	case n.Stage == report.StageBooting && running > 4*time.Minute:
		return only(q.faults["no-address"].newFinding(n.Name, "", seen...))
	case (n.Stage == report.StageLease || n.Stage == report.StageDNS) && running > 5*time.Minute:
		return only(q.faults["no-contact"].newFinding(n.Name, "", seen...))
	case n.Stage != report.StageConfig || n.Role == report.RoleBootstrap || q.age(n.Client.ConfigFetched) < 2*time.Minute:
		return nil
	case n.Client.LastQuery.IsZero():
		return only(q.faults["dns-blocked"].newFinding(n.Name, "", "it has fetched its first config, and has never sent a query"))
	default:
		return only(q.faults["port-blocked"].newFinding(n.Name, strconv.Itoa(layout.PortMachineConfig), "it resolves names, and has never connected"))
	}
}

// checkReadiness allows for the network operator's start, and for the reboots that apply a machine config.
func (q ruleContext) checkReadiness(n Node) []Finding {
	trouble, troubled := q.API.NodeTroubles[n.Hostname]
	if !troubled || n.Stage != report.StageCSR || q.APIError != "" {
		return nil
	}
	finding := q.faults["node-not-ready"].newFinding(n.Name, "", trouble.Message).withSince(trouble.Since)
	if limit := 15 * time.Minute; q.age(trouble.Since) < limit || q.age(n.Started) < limit {
		finding.Severity, finding.onRequestOnly = report.SeverityInfo, true
		finding.Message += ", which is usual for some minutes after it joins or reboots"
	}
	return only(finding)
}

// checkStalled allows twice what a slow connection needs for each stage's downloads.
func (q ruleContext) checkStalled(n Node) []Finding {
	const limit = 30 * time.Minute
	began := n.Started
	if n.Role == report.RoleBootstrap {
		if n.Stage == report.StageServing || q.age(began) < limit || len(q.healthyBackends(layout.PortAPI)) > 0 || !q.servicesPredate(n) {
			return nil
		}
		return only(q.faults["stalled"].newFinding(n.Name, "preparing the control plane", lastLogLine(n)...).withSince(began))
	}
	// The others can do nothing until there is a config server.
	servers := q.healthyBackends(layout.PortMachineConfig)
	if len(servers) == 0 || !q.servicesPredate(n) || n.Stage != report.StageConfig && n.Stage != report.StageAPI {
		return nil
	}
	if first := slices.MinFunc(servers, func(a, b control.Backend) int { return a.Since.Compare(b.Since) }); first.Since.After(began) {
		began = first.Since
	}
	if q.age(began) < limit || q.APIError != "" && n.Stage == report.StageAPI {
		return nil
	}
	return only(q.faults["stalled"].newFinding(n.Name, "on its way to joining", lastLogLine(n)...).withSince(began))
}
