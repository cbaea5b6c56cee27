package diagnose

import "github.com/upikit/upikit/report"

// upgradeFaults returns the faults of an upgrade. A finding replaces the message and the remedy with those from package
// upgrade, which name the objects.
func upgradeFaults() []fault {
	all := []fault{
		{
			id:       "upgrade-refused",
			message:  "the cluster refuses the upgrade",
			resolved: "the cluster no longer refuses the upgrade",
		},
		{
			id:       "upgrade-download",
			message:  "the cluster cannot download the release",
			resolved: "the cluster no longer reports a failed download of the release",
		},
		{
			id:       "upgrade-drain-blocked",
			message:  "the node cannot be drained",
			resolved: "the drain is no longer blocked",
		},
		{
			id:       "upgrade-node-degraded",
			message:  "the node could not apply its configuration",
			resolved: "the node is no longer degraded",
		},
		{
			id:       "upgrade-node-unavailable",
			hides:    []string{"node-not-ready"},
			message:  "the node holds up its pool",
			resolved: "the node no longer holds up its pool",
		},
		{
			id:       "upgrade-pool-degraded",
			message:  "the MachineConfigPool {subject} is degraded",
			resolved: "the MachineConfigPool {subject} is no longer degraded",
		},
		{
			id:       "upgrade-pool-paused",
			message:  "the MachineConfigPool {subject} is paused",
			resolved: "the MachineConfigPool {subject} is no longer left out of the upgrade",
		},
		{
			id:       "upgrade-operator",
			message:  "the upgrade is waiting for the operator {subject}",
			resolved: "the upgrade is no longer waiting for the operator {subject}",
		},
	}
	for i := range all {
		all[i].severity = report.SeverityWarning
		all[i].remedy = "Run `upikit oc -- adm upgrade` for details."
		// An operator often fails only because of a node or another operator.
		all[i].certain = all[i].id != "upgrade-operator"
	}
	return all
}
