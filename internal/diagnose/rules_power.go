package diagnose

import (
	"strings"
	"time"

	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// checkPower judges a node that should run and does not.
func (q ruleContext) checkPower(n Node) []Finding {
	unknown := q.PowerStale || (n.Power == "" && q.LibvirtError != "")
	id := q.powerFault(n)
	// A start does not repair the other two.
	beingStarted := (n.Starting || n.PowerReason == "starting") && id != "bootstrap-lost" && id != "pool-full"
	if unknown || beingStarted {
		return nil
	}
	domain := q.Status.Name + "-" + n.Name
	seen := "libvirt says: " + strings.TrimSuffix(n.Power+", "+n.PowerReason, ", ")
	if n.Power == "" {
		seen = "libvirt has no domain " + domain
	}
	finding := q.faults[id].newFinding(n.Name, domain, seen).withDelay(transientDelay)
	if isOff(n) {
		finding = q.withReasonForOff(finding, n)
	}
	finding.Remedy = strings.ReplaceAll(finding.Remedy, "{virsh}", suggest.Virsh(n.Hypervisor))
	return only(finding)
}

func isOff(n Node) bool { return n.Power == "off" || n.Power == "crashed" }

func (q ruleContext) powerFault(n Node) string {
	switch {
	case n.Role == report.RoleBootstrap && !q.BootstrapResumes && (n.Power == "" || isOff(n)):
		return "bootstrap-lost"
	case n.Power == "":
		return "vm-missing"
	case n.Power == "paused" && n.PowerReason == "I/O error":
		return "pool-full"
	case n.Power == "paused":
		return "vm-paused"
	default:
		return "vm-off"
	}
}

// withReasonForOff adds what is known of why a node is off. libvirt says "crashed" when QEMU
// was killed, and it forgets every reason when the daemon or the host restarts.
func (q ruleContext) withReasonForOff(finding Finding, n Node) Finding {
	hostRestarted := q.HostBooted.After(n.Started) && (n.PowerReason == "" || n.PowerReason == "shut down")
	mayHaveBeenKilled := n.PowerReason == "" || n.PowerReason == "crashed"
	switch {
	case hostRestarted:
		finding.Evidence = append(finding.Evidence, "the host restarted at "+q.HostBooted.Local().Format(time.DateTime)+", after upikit last started this node")
		if finding.ID == "vm-off" {
			finding.Message = "the VM is not running, because the host has restarted"
			finding.Remedy = q.startRemedy()
		}
		if finding.ID == "vm-off" && q.Installed {
			finding.Remedy += " With `autostart: true` in lab.yaml, the cluster starts with the host."
		}
	case mayHaveBeenKilled && report.Remote(n.Hypervisor):
		finding.Remedy += " If nobody stopped it, look for the out-of-memory killer with `sudo journalctl -k` on its hypervisor."
	case mayHaveBeenKilled:
		finding.Remedy += " If nobody stopped it, look for the out-of-memory killer with `sudo journalctl -k`."
	}
	return finding
}

// startRemedy names the command that starts a cluster whose nodes are off.
func (e Evidence) startRemedy() string {
	if e.Installed {
		return "`upikit start` brings it back."
	}
	// It cannot if the bootstrap node is lost, or the certificates have expired.
	return "`upikit up` continues the install, or says why it cannot."
}
