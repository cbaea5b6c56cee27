package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// checkHost checks libvirt and the services. It delays its findings, so that a restart of either is not reported.
func (q ruleContext) checkHost() []Finding {
	const restart = 20 * time.Second
	var findings []Finding
	if q.LibvirtDenied {
		findings = append(findings, q.faults["libvirt-denied"].newFinding("", "", q.LibvirtError))
	} else if q.LibvirtError != "" && !q.LibvirtBusy {
		findings = append(findings, q.faults["libvirt-down"].newFinding("", "", q.LibvirtError).withDelay(restart))
	}
	if q.ServicesDown && !q.ServicesStarting {
		findings = append(findings, q.faults["services-down"].newFinding("", "").withDelay(restart))
	}
	return findings
}

// checkUpstreamDNS reports repeated upstream failures. It ignores a single lost packet, and reverse lookups, which many routers refuse.
func (q ruleContext) checkUpstreamDNS() []Finding {
	health := q.Services.Upstream
	failed := slices.DeleteFunc(slices.Clone(q.Services.Queries), func(query control.Query) bool {
		return query.Result != "SERVFAIL" || query.Type == "PTR" || query.Time.Before(health.LastAnswer)
	})
	if len(failed) < 3 || failed[len(failed)-1].Time.Sub(failed[0].Time) < 8*time.Second || q.age(health.LastFailure) > 5*time.Minute {
		return nil
	}
	count := fmt.Sprintf("%d queries in a row have failed; the last one was for %s", health.Failures, failed[len(failed)-1].Name)
	return only(q.faults["upstream-dns"].newFinding("", "", count, health.LastError).withSince(failed[0].Time))
}

func (q ruleContext) checkAPI() []Finding {
	switch {
	case q.APIError == "":
		return q.skewFindings("", q.API.Skew, "the API server's clock")
	case q.bootstrapping() || q.Services.Started.IsZero():
		return nil
	}
	finding := q.faults["api-down"].newFinding("", "", q.APIError)
	// The API may take this long to come up after a start or a restart.
	const restart = 10 * time.Minute
	if q.controlPlaneStartedWithin(restart) {
		finding.Remedy = "The control plane has just been started, and the API needs a few minutes to come up. " + apiRemedy
	}
	finding.Remedy = strings.ReplaceAll(finding.Remedy, "{control}", q.firstControlNode())
	var lastUp time.Time
	for _, backend := range q.Services.Backends {
		if backend.Port == layout.PortAPI && backend.Since.After(lastUp) {
			lastUp = backend.Since
		}
	}
	// The services may have been running for a long time while the nodes were off, for example after the host has booted.
	starting := slices.ContainsFunc(q.Nodes, func(n Node) bool {
		return n.Role == report.RoleMaster && (n.Starting || q.age(n.Started) < restart)
	})
	if starting || len(q.healthyBackends(layout.PortAPI)) > 0 || q.age(lastUp) < restart {
		finding.Severity = report.SeverityInfo
	}
	if q.upgradesOnlyControlNode() {
		finding.Remedy = "An upgrade restarts the API server and reboots the only control plane node. " + strings.ReplaceAll(apiRemedy, "{control}", q.firstControlNode())
		if q.age(lastUp) < upgradeOutage {
			finding.Severity = report.SeverityInfo
		}
	}
	return only(finding.withDelay(20 * time.Second))
}

// controlPlaneStartedWithin reports whether every control plane node of an installed cluster was started recently,
// or is being started now.
func (q ruleContext) controlPlaneStartedWithin(limit time.Duration) bool {
	return q.Installed && !slices.ContainsFunc(q.Nodes, func(n Node) bool {
		beingStarted := n.Starting && !n.running()
		return n.Role == report.RoleMaster && !beingStarted && q.age(n.Started) >= limit
	})
}

func (q ruleContext) firstControlNode() string {
	for _, n := range q.Nodes {
		if n.Role == report.RoleMaster {
			return n.Name
		}
	}
	return "NODE"
}

// namesLocalhost matches the name of a node that has no hostname, but not a hostname that only contains that word.
var namesLocalhost = regexp.MustCompile(`(^|[\s:"])localhost(\.localdomain)?($|[\s"])`)

func (q ruleContext) checkCSRs() []Finding {
	var findings []Finding
	for _, request := range q.Requests {
		// Other kinds have their own approvers.
		if request.State != csr.StatePending || request.Kind == csr.KindOther {
			continue
		}
		seen := fmt.Sprintf("%s, a %s request from %s", request.Name, request.Kind, request.Requester)
		created := request.Created.Add(-q.API.Skew)
		// A kubelet that stopped waiting leaves its old request pending for a day.
		joined := slices.ContainsFunc(q.Nodes, func(n Node) bool { return n.Name == request.Node && n.Stage == report.StageReady })
		switch {
		case !request.Fits && namesLocalhost.MatchString(request.Requester+" "+request.Reason):
			findings = append(findings, q.faults["no-hostname"].newFinding("", "", seen, request.Reason).withSince(created))
		case !request.Fits:
			findings = append(findings, q.faults["csr-refused"].newFinding(request.Node, request.Name, seen, request.Reason).withSince(created))
		case joined || q.age(created) < time.Minute || q.APIError != "":
		case request.Kind == csr.KindServing:
			findings = append(findings, q.faults["serving-certificate"].newFinding(request.Node, "", seen).withSince(created).withDelay(10*time.Second))
		default:
			findings = append(findings, q.faults["csr-pending"].newFinding(request.Node, "", seen).withSince(created).withDelay(10*time.Second))
		}
	}
	return findings
}

// checkOperators reports degraded and stuck operators. It measures time from the start of
// the last node, because several operators cannot become available until there are workers.
func (q ruleContext) checkOperators() []Finding {
	const lasting = 30 * time.Minute
	if q.Upgrade.waitsForOperators() {
		// An upgrade has its own limits, and checkUpgrade reports the operators that exceed them.
		return nil
	}
	var findings []Finding
	var lastStart time.Time
	for _, n := range q.Nodes {
		if n.Started.After(lastStart) {
			lastStart = n.Started
		}
	}
	for _, operator := range q.API.Operators {
		trouble, troubled := q.API.OperatorProblems[operator.Name]
		if !troubled {
			continue
		}
		stuck := !q.bootstrapping() && q.age(trouble.Since) > lasting && q.age(lastStart) > lasting
		routed := slices.Contains([]string{"console", "authentication", "ingress"}, operator.Name)
		switch {
		case stuck && routed && !q.Services.Started.IsZero() && len(q.healthyBackends(layout.PortHTTPS)) == 0:
			finding := q.faults["no-router"].newFinding("", "", "no node is responding on port 443", operator.Name+": "+trouble.Message)
			findings = append(findings, finding.withSince(trouble.Since))
		case stuck:
			findings = append(findings, q.faults["operator-stuck"].newFinding("", operator.Name, trouble.Message).withSince(trouble.Since))
		case operator.Degraded:
			findings = append(findings, q.faults["operator-degraded"].newFinding("", operator.Name, trouble.Message).withSince(trouble.Since))
		}
	}
	return findings
}
