package diagnose

import (
	"cmp"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// checkPower checks a node that should be running but is not.
func (q ruleContext) checkPower(n Node) []Finding {
	unknown := q.PowerStale || (n.Power == "" && q.LibvirtError != "")
	id := q.powerFault(n)
	// Starting the VM does not fix bootstrap-lost or pool-full, so those two are always reported.
	beingStarted := (n.Starting || n.PowerReason == "starting") && id != "bootstrap-lost" && id != "pool-full"
	if unknown || beingStarted {
		return nil
	}
	domain := q.Status.Name + "-" + n.Name
	seen := "libvirt reports: " + describePower(n)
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

// describePower returns a node's power state and its reason. For a VM that is off, it uses the same term as virsh.
func describePower(n Node) string {
	power := n.Power
	reason := n.PowerReason
	if power == "off" {
		power = "shut off"
		reason = cmp.Or(map[string]string{
			"shut down":   "after a normal shutdown",
			"powered off": "by force (for example with `virsh destroy`)",
			"crashed":     "after a crash",
		}[reason], reason)
	}
	return strings.TrimSuffix(power+", "+reason, ", ")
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

// withReasonForOff adds the likely reason why a node is off. libvirt reports "crashed" when QEMU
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
			finding.Remedy += " To start the cluster when the host boots, set `autostart: true` in lab.yaml."
		}
	case mayHaveBeenKilled && report.Remote(n.Hypervisor):
		finding.Remedy += " If nobody stopped the VM, check for out-of-memory (OOM) kills with `sudo journalctl -k` on its hypervisor."
	case mayHaveBeenKilled:
		finding.Remedy += " If nobody stopped the VM, check for out-of-memory (OOM) kills with `sudo journalctl -k`."
	}
	return finding
}

// startCommand returns the upikit command that starts the cluster's nodes and services.
// That is `start`, except during an install: `start` refuses a cluster that has not finished installing.
func (e Evidence) startCommand() string {
	if e.Installed {
		return "start"
	}
	return "up"
}

// startRemedy tells the user how to start a stopped cluster.
func (e Evidence) startRemedy() string {
	if e.Installed {
		return "Run `upikit start` to start the cluster."
	}
	// The install cannot continue if the bootstrap node is lost or the certificates have expired.
	return "Run `upikit up` to continue the install. If that is not possible, it tells you why."
}
