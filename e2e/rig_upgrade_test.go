package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// installWithPod installs a release with one worker and the machine config operator. A pod then writes a note.
func installWithPod(t *testing.T, release string) {
	t.Helper()
	edit(t, "lab.yaml", "workers: {", "workers: {count: 1, ")
	edit(t, "lab.yaml", "libvirt:", "registry: false\nrelease: '"+release+"'\nlibvirt:")
	createOnMasters(t, "/etc/rig-upgrade")
	up(t)
	t.Cleanup(func() { showUpgrade(t) })
	pod := strings.Replace(podWithClaim, "  hostNetwork:", "  nodeSelector: {rig.test/role: worker}\n  hostNetwork:", 1)
	oc(t, "create --validate=false --filename - <<'END'"+pod+"END")
	inPod(t, "echo first >/data/note; sync")
}

// requestUpgrade runs `upikit upgrade`, and kills it as soon as it begins to wait for the cluster.
func requestUpgrade(t *testing.T, args ...string) {
	t.Helper()
	waiting := func(event report.Event) bool { return isStepStart(event) && event.StepID == "wait-upgrade" }
	if !runUntil(t, waiting, append([]string{"upgrade", "--yes"}, args...)...) {
		t.Fatal("upgrade never waited for the cluster")
	}
}

// upgradeInBackground is like upInBackground, for `upikit upgrade`.
func upgradeInBackground(t *testing.T) (*exec.Cmd, func() string) {
	t.Helper()
	run(t, "touch", "upgrade.log")
	command := start(t, "sh", "-c", "exec upikit upgrade --yes --timeout 10m >upgrade.log 2>&1")
	return command, func() string { return run(t, "cat", "upgrade.log") }
}

func clusterStatus(t *testing.T) report.Status {
	t.Helper()
	return decode[report.Status](t, try(t, "upikit", "status", "-o", "json").stdout)
}

// readObject returns the zero value while the API is not responding. It pauses afterwards, because its callers poll.
func readObject[T any](t *testing.T, path string) T {
	t.Helper()
	var object T
	answer := try(t, "sh", "-c", "upikit oc -- get --request-timeout 10s --raw "+path+"; sleep 1")
	_ = json.Unmarshal([]byte(answer.stdout), &object)
	return object
}

type clusterVersion struct {
	Spec struct {
		DesiredUpdate struct {
			Image string
			Force bool
		}
	}
	Status struct {
		History []struct {
			Version, State string
			Verified       bool
		}
	}
}

const clusterVersionPath = "/apis/config.openshift.io/v1/clusterversions/version"

func readVersion(t *testing.T) clusterVersion {
	t.Helper()
	return decode[clusterVersion](t, oc(t, "get --raw "+clusterVersionPath))
}

// completedRelease returns the cluster's release, or "" during an upgrade of the control plane.
func completedRelease(t *testing.T) string {
	t.Helper()
	history := readObject[clusterVersion](t, clusterVersionPath).Status.History
	if len(history) == 0 || history[0].State != "Completed" {
		return ""
	}
	return history[0].Version
}

const machineConfigAPI = "/apis/machineconfiguration.openshift.io/v1"

type poolStatus struct{ ReadyMachineCount, DegradedMachineCount int }

func readPool(t *testing.T, name string) poolStatus {
	t.Helper()
	return readObject[struct{ Status poolStatus }](t, machineConfigAPI+"/machineconfigpools/"+name).Status
}

// nodeRelease returns the release of the config that a node has finished applying.
func nodeRelease(t *testing.T, node string) string {
	t.Helper()
	annotation := func(path, name string) string {
		type annotated struct {
			Metadata struct{ Annotations map[string]string }
		}
		return readObject[annotated](t, path).Metadata.Annotations["machineconfiguration.openshift.io/"+name]
	}
	config := annotation("/api/v1/nodes/"+node+".openshift.local", "currentConfig")
	return annotation(machineConfigAPI+"/machineconfigs/"+config, "release-image-version")
}

// wantNoRequest checks that nobody has asked for an upgrade or acknowledged a gate.
func wantNoRequest(t *testing.T) {
	t.Helper()
	if version := readVersion(t); version.Spec.DesiredUpdate.Image != "" || len(version.Status.History) != 1 {
		t.Errorf("an upgrade was requested: %+v", version)
	}
	notContains(t, oc(t, "get --raw /api/v1/namespaces/openshift-config/configmaps/admin-acks"), `"true"`)
}

// wantRelease checks the release in the API and on the nodes' disks.
func wantRelease(t *testing.T, tag string, nodes ...string) {
	t.Helper()
	if got := completedRelease(t); got != tag {
		t.Errorf("the cluster has completed the release %q, want %s", got, tag)
	}
	wantOnDisk(t, tag, nodes...)
}

func wantOnDisk(t *testing.T, tag string, nodes ...string) {
	t.Helper()
	// A node that has just joined gets the file within seconds.
	const script = "f=/etc/machine-config-daemon/currentconfig; for i in $(seq 60); do [ -e $f ] || sleep 1; done; cat $f"
	for _, node := range nodes {
		contains(t, onNode(t, node, script), `release-image-version":"`+tag+`"`)
	}
}

// showUpgrade logs the state of the upgrade, if the test failed.
func showUpgrade(t *testing.T) {
	if t.Failed() {
		out, _ := exec.Command("sh", "-c", "upikit oc -- get --request-timeout 20s clusterversions,clusteroperators,machineconfigpools,nodes,pods -o wide").CombinedOutput()
		t.Logf("the upgrade:\n%s", out)
	}
}
