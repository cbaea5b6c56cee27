package config

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// contradictions finds what the files ask for that the machines already made cannot follow.
func contradictions(next report.Plan, lab *labconfig.Lab, record state.Record) []report.Finding {
	var findings []report.Finding
	add := func(message, remedy string) {
		findings = append(findings, report.Finding{Severity: report.SeverityError, File: lab.Path, Message: message, Remedy: remedy})
	}
	const rebuild, reinstall = "run `upikit rebuild` for a new install.", "run `upikit destroy` and `upikit up`."
	if len(record.Ledger) > 0 && record.Libvirt != (state.Libvirt{URI: lab.Libvirt.URI, Pool: lab.Libvirt.Pool}) {
		add("the cluster is in pool "+record.Libvirt.Pool+" of "+record.Libvirt.URI+", and cannot be moved", "Put those back, or "+reinstall)
	}
	if record.Generation.AnyNodeBooted() && next.Schedulable != record.Plan.Schedulable {
		add("controlPlane.schedulable has changed since the nodes booted, and only an install reads it", "Undo the change, or "+rebuild)
	}
	if (record.Generation.AnyNodeBooted() || len(record.Ledger) > 0) && (next.NAT() != record.Plan.NAT() || next.Bridge != record.Plan.Bridge) {
		add("network.bridge, or whether every node is external, decides who makes the network, and cannot change", "Undo the change, or "+reinstall)
	} else if record.Generation.AnyNodeBooted() && next.Gateway.IsValid() && next.Gateway != record.Plan.Gateway {
		add("the nodes were installed with the gateway "+record.Plan.Gateway.String()+", which cannot change", "Put it back, or "+rebuild)
	}
	if changed := rebooted(next, record); len(changed) > 0 {
		add("`boot`, `external` and `mac` cannot change for "+strings.Join(changed, ", ")+", which may have booted", "Undo the change, or "+rebuild)
	}
	var resized []string
	for _, old := range record.Plan.Members() {
		_, booted := record.Generation.Boots[old.Name]
		node, planned := next.Node(old.Name)
		kept := min(len(node.ExtraDisksGiB), len(old.ExtraDisksGiB))
		if booted && planned && node.External == old.External && (node.DiskGiB != old.DiskGiB || !slices.Equal(node.ExtraDisksGiB[:kept], old.ExtraDisksGiB[:kept])) {
			resized = append(resized, old.Name)
		}
	}
	if len(resized) > 0 {
		add("the disks of "+strings.Join(resized, ", ")+" exist, and cannot be resized", "Put their sizes back, or "+rebuild)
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
