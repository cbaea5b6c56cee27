package cluster

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// contradictions finds what the files ask for that the machines already made cannot follow.
func contradictions(next report.Plan, lab *labconfig.Lab, record state.Record) []report.Finding {
	var findings []report.Finding
	add := func(message, remedy string) {
		findings = append(findings, report.Finding{Severity: report.SeverityError, File: lab.Path, Message: message, Remedy: remedy})
	}
	const anew = "run `upikit destroy` and `upikit up` for a new install."
	if len(record.Ledger) > 0 && record.Libvirt != (state.Libvirt{URI: lab.Libvirt.URI, Pool: lab.Libvirt.Pool}) {
		add("the cluster is in pool "+record.Libvirt.Pool+" of "+record.Libvirt.URI+", and cannot be moved", "Put those back, or "+anew)
	}
	if record.Generation.Frozen() && next.Schedulable != record.Plan.Schedulable {
		add("controlPlane.schedulable has changed since the nodes booted, and only an install reads it", "Undo the change, or "+anew)
	}
	if (record.Generation.Frozen() || len(record.Ledger) > 0) && next.NAT() != record.Plan.NAT() {
		add("whether every node is external decides who makes the network, and cannot change", "Undo the change, or "+anew)
	} else if record.Generation.Frozen() && next.Gateway.IsValid() && next.Gateway != record.Plan.Gateway {
		add("the nodes were installed with the gateway "+record.Plan.Gateway.String()+", which cannot change", "Put it back, or "+anew)
	}
	if changed := rebooted(next, record); len(changed) > 0 {
		add("`boot`, `external` and `mac` cannot change for "+strings.Join(changed, ", ")+", which may have booted", "Undo the change, or "+anew)
	}
	var dropped, resized, reshaped []string
	for _, old := range record.Plan.Members() {
		if _, booted := record.Generation.Boots[old.Name]; !booted {
			continue
		}
		switch node, planned := next.Node(old.Name); {
		case !planned:
			dropped = append(dropped, old.Name)
		case node.External != old.External:
		case node.DiskGiB != old.DiskGiB:
			resized = append(resized, old.Name)
		case node.CPUs != old.CPUs || node.MemoryMiB != old.MemoryMiB || !slices.Equal(node.ExtraDisksGiB, old.ExtraDisksGiB):
			reshaped = append(reshaped, old.Name)
		}
	}
	if len(dropped) > 0 {
		add("the plan no longer has "+strings.Join(dropped, ", ")+", and `up` removes no node that has booted", "Put the number of workers back, or "+anew)
	}
	if len(resized) > 0 {
		add("the disk of "+strings.Join(resized, ", ")+" exists, and cannot be resized", "Put its size back, or "+anew)
	}
	if len(reshaped) > 0 {
		findings = append(findings, report.Finding{
			Severity: report.SeverityWarning, File: lab.Path,
			Message: "the CPUs, memory or extra disks of " + strings.Join(reshaped, ", ") + " change only when `up` next starts the node",
			Remedy:  "Shut it down with `virsh shutdown`, one node at a time, and run `upikit up`. A disk that exists keeps its size.",
		})
	}
	return findings
}

// rebooted lists the nodes that have booted and are now to boot in another way.
func rebooted(next report.Plan, record state.Record) []string {
	var names []string
	for _, old := range record.Plan.Nodes {
		_, booted := record.Generation.Boots[old.Name]
		gone := old.Role == report.RoleBootstrap && !record.Generation.BootstrapComplete.IsZero()
		node, planned := next.Node(old.Name)
		if booted && planned && !gone && (node.Boot != old.Boot || node.External != old.External || !node.External && node.MAC != old.MAC) {
			names = append(names, old.Name)
		}
	}
	return names
}
