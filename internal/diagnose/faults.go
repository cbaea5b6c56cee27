package diagnose

import "slices"

const (
	// runRebuild ends every sentence that suggests a new install.
	runRebuild    = "run `upikit rebuild`, which deletes the cluster and installs it again (downloads are kept)."
	consoleRemedy = "Run `upikit logs {node}` to see the node's console output."
	clockRemedy   = "Correct the host's clock (check it with `timedatectl`), set <clock offset='utc'/> on the VM, and power the VM off and on."
)

// faults returns every known fault by id. Scripts depend on the ids, so they must not change.
func faults() map[string]fault {
	all := map[string]fault{}
	for _, f := range slices.Concat(
		machineFaults(),
		networkFaults(),
		probeFaults(),
		bootFaults(),
		bootstrapFaults(),
		inPlaceFaults(),
		certificateFaults(),
		clusterFaults(),
		releaseFaults(),
		upgradeFaults(),
		upikitFaults(),
	) {
		all[f.id] = f
	}
	return all
}
