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
	var dropped, resized, reshaped []string
	for _, old := range record.Plan.Members() {
		if _, booted := record.Generation.Boots[old.Name]; !booted {
			continue
		}
		node, planned := next.Node(old.Name)
		if !planned {
			dropped = append(dropped, old.Name)
		} else if node.DiskGiB != old.DiskGiB {
			resized = append(resized, old.Name)
		} else if node.CPUs != old.CPUs || node.MemoryMiB != old.MemoryMiB || !slices.Equal(node.ExtraDisksGiB, old.ExtraDisksGiB) {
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
