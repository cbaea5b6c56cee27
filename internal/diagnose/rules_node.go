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
	// moment outlasts a state that libvirt passes through while it starts, stops or saves a VM.
	moment = 4 * time.Second
	// maxSkew is far more than a clock drifts before the node's time service steps it.
	maxSkew = 5 * time.Minute
)

func (q inquiry) plug(n Node) []Finding {
	if n.Unplugged == "" {
		return nil
	}
	bridge := cmp.Or(q.Bridge, "upk"+q.Status.ID)
	return one(q.faults["unplugged"].found(n.Name, n.Unplugged+" master "+bridge, n.Unplugged+" is down, or no port of "+bridge).after(moment))
}

func (q inquiry) logs(n Node) []Finding {
	var findings []Finding
	for _, log := range append([]*Log{n.Console}, n.Journals...) {
		if log == nil {
			continue
		}
		for _, finding := range log.live(q.faults, n.Name, q.Now) {
			if finding, stands := q.weigh(n, finding); stands {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

// weigh holds what a log shows against what else is known of the node.
func (q inquiry) weigh(n Node, f Finding) (Finding, bool) {
	const lately = 12 * time.Second
	switch {
	case f.fault.fatal && n.Stage == report.StageReady:
		return f, false
	case f.ID == "port-blocked" && f.subject == strconv.Itoa(layout.PortMachineConfig) && q.age(n.Client.LastMCS) < lately:
		return f, false
	case f.ID == "port-blocked" && f.subject == strconv.Itoa(layout.PortMachineConfig) && q.heardAll(n) && n.Client.LastQuery.IsZero():
		return q.faults["dns-blocked"].found(n.Name, "", f.Evidence...).since(f.Since), true
	case f.ID == "port-blocked":
		return f.after(moment), true
	case f.ID == "config-wait":
		f.Evidence = q.bootstrapProgress()
	case f.ID == "worker-wait":
		f.minor = n.Role == report.RoleBootstrap
	}
	return f, true
}

func (q inquiry) bootstrapProgress() []string {
	for _, n := range q.Nodes {
		if n.Role == report.RoleBootstrap {
			return append([]string{fmt.Sprintf("%s is at the stage %q", n.Name, n.Stage)}, lastWords(n)...)
		}
	}
	return nil
}

func lastWords(n Node) []string {
	for _, log := range append(slices.Clone(n.Journals[:min(1, len(n.Journals))]), n.Console) {
		if log != nil && log.last != "" {
			return []string{log.last}
		}
	}
	return nil
}

func (q inquiry) clock(n Node) []Finding { return q.skewed(n.Name, n.Skew, "its clock") }

func (q inquiry) skewed(node string, skew time.Duration, whose string) []Finding {
	switch {
	case skew < -maxSkew:
		return one(q.faults["clock-behind"].found(node, "", fmt.Sprintf("%s is %s behind this host's", whose, -skew.Round(time.Second))))
	case skew > maxSkew:
		return one(q.faults["clock-ahead"].found(node, "", fmt.Sprintf("%s is %s ahead of this host's", whose, skew.Round(time.Second))))
	}
	return nil
}

// silence finds a new node that the services should have heard from by now. It needs no log.
func (q inquiry) silence(n Node) []Finding {
	booted := n.Console != nil && n.Console.booted
	if booted || !q.heardAll(n) || q.Status.Phase == report.PhaseInstalled || !n.Client.LastAPI.IsZero() || !n.Client.LastMCS.IsZero() {
		return nil
	}
	running := q.age(n.Started)
	seen := append([]string{fmt.Sprintf("started %s ago, and still at the stage %q", running, n.Stage)}, lastWords(n)...)
	switch {
	case n.Stage == report.StageBooting && running > 4*time.Minute:
		return one(q.faults["no-address"].found(n.Name, "", seen...))
	case (n.Stage == report.StageLease || n.Stage == report.StageDNS) && running > 5*time.Minute:
		return one(q.faults["no-contact"].found(n.Name, "", seen...))
	case n.Stage != report.StageConfig || n.Role == report.RoleBootstrap || q.age(n.Client.ConfigFetched) < 2*time.Minute:
		return nil
	case n.Client.LastQuery.IsZero():
		return one(q.faults["dns-blocked"].found(n.Name, "", "it has fetched its first config, and has never sent a query"))
	default:
		return one(q.faults["port-blocked"].found(n.Name, strconv.Itoa(layout.PortMachineConfig), "it resolves names, and has never connected"))
	}
}

// readiness allows for the network operator's start, and for the reboots that apply a machine config.
func (q inquiry) readiness(n Node) []Finding {
	trouble, troubled := q.API.NodeTroubles[n.Hostname]
	if !troubled || n.Stage != report.StageCSR || q.APIError != "" {
		return nil
	}
	finding := q.faults["node-not-ready"].found(n.Name, "", trouble.Message).since(trouble.Since)
	if limit := 15 * time.Minute; q.age(trouble.Since) < limit || q.age(n.Started) < limit {
		finding.Severity, finding.minor = report.SeverityInfo, true
		finding.Message += ", which is usual for some minutes after it joins or reboots"
	}
	return one(finding)
}

// stalled allows twice what a slow connection needs for each stage's downloads.
func (q inquiry) stalled(n Node) []Finding {
	const limit = 30 * time.Minute
	began := n.Started
	if n.Role == report.RoleBootstrap {
		if n.Stage == report.StageServing || q.age(began) < limit || len(q.serving(layout.PortAPI)) > 0 || !q.heardAll(n) {
			return nil
		}
		return one(q.faults["stalled"].found(n.Name, "preparing the control plane", lastWords(n)...).since(began))
	}
	// The others can do nothing until there is a config server.
	servers := q.serving(layout.PortMachineConfig)
	if len(servers) == 0 || !q.heardAll(n) || n.Stage != report.StageConfig && n.Stage != report.StageAPI {
		return nil
	}
	if first := slices.MinFunc(servers, func(a, b control.Backend) int { return a.Since.Compare(b.Since) }); first.Since.After(began) {
		began = first.Since
	}
	if q.age(began) < limit || q.APIError != "" && n.Stage == report.StageAPI {
		return nil
	}
	return one(q.faults["stalled"].found(n.Name, "on its way to joining", lastWords(n)...).since(began))
}
