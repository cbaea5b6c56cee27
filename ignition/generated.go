package ignition

import (
	"fmt"

	"github.com/upikit/upikit/report"
)

// checkNotGenerated rejects an object that the installer creates for every cluster, so that the conflict is reported
// before the installer is downloaded. CreateManifests finds the conflicts that depend on the release or the config.
func (o object) checkNotGenerated(origin string) error {
	const afterInstall = "To change this object, list the file under `apply` in lab.yaml. Those files are applied after the cluster is installed."
	const renameSSH = "Rename your MachineConfig. To add SSH keys, set `sshKey` in install-config.yaml."
	const useSchedulable = "To keep workloads off the control plane, remove the file and set `controlPlane.schedulable: false` in lab.yaml. " +
		"For other settings, list the file under `apply`."
	remedy, generated := map[string]string{
		"config.openshift.io/Scheduler//cluster":                         useSchedulable,
		"config.openshift.io/Network//cluster":                           "Remove the file, and set `networking` in install-config.yaml.",
		"config.openshift.io/Proxy//cluster":                             "Remove the file, and set `proxy` and `additionalTrustBundle` in install-config.yaml.",
		"config.openshift.io/FeatureGate//cluster":                       "Remove the file, and set `featureSet` and `featureGates` in install-config.yaml.",
		"config.openshift.io/DNS//cluster":                               "Remove the file. The domain comes from `metadata.name` and `baseDomain` in install-config.yaml.",
		"config.openshift.io/Infrastructure//cluster":                    "Remove the file. The installer derives this object from install-config.yaml.",
		"config.openshift.io/Ingress//cluster":                           afterInstall,
		"config.openshift.io/ClusterVersion//version":                    "Set `capabilities` in install-config.yaml. " + afterInstall,
		"/Secret/openshift-config/pull-secret":                           "Remove the file, and set `pullSecret` in install-config.yaml.",
		"/Secret/kube-system/kubeadmin":                                  "Remove the file. To choose passwords, set `users` in lab.yaml.",
		"/ConfigMap/kube-system/cluster-config-v1":                       "Remove the file. The installer stores install-config.yaml in this object.",
		"machineconfiguration.openshift.io/MachineConfig//99-master-ssh": renameSSH,
		"machineconfiguration.openshift.io/MachineConfig//99-worker-ssh": renameSSH,
	}[o.identity()]
	if !generated {
		return nil
	}
	place := fmt.Sprintf("%s:%d", origin, o.node.Line)
	return report.Errorf(report.KindConfig, "%s: the installer already creates %s %q, so it conflicts with this one", place, o.Kind, o.Metadata.Name).
		WithRemedy("%s", remedy)
}
