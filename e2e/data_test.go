package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// TestDataLifecycle runs every command that deletes data on one small cluster, and checks what each keeps.
// It also covers a degraded operator, and routers that stay down.
func TestDataLifecycle(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	edit(t, "lab.yaml", "workers: {", "workers: {count: 0, ")
	for _, part := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"rebuild replaces the machines of an unfinished install", checkRebuildInstalls},
		{"node add warns of a degraded operator", checkAddWhileDegraded},
		{"start does not succeed while the routers are down", checkSnapshotAndRouters},
		{"node remove deletes only that node", checkRemoveKeepsTheRest},
		{"restore brings a snapshot back after a rebuild", checkRestoreAfterRebuild},
		{"restore resumes the memory of a snapshot", checkMemoryRestore},
		{"snapshot delete keeps the running cluster's data", checkDeleteKeepsTheDisks},
	} {
		if !t.Run(part.name, part.check) {
			return
		}
	}
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}

const degradedWarning = "warning [operator-degraded]: the operator image-registry is degraded: ImagePrunerDegraded"

func onNode(t *testing.T, node, script string) string {
	t.Helper()
	return run(t, "upikit", "ssh", node, "--", script)
}

func wantNote(t *testing.T, node, want string) {
	t.Helper()
	if got := onNode(t, node, "cat note"); got != want {
		t.Errorf("the note on %s is %q, want %q", node, got, want)
	}
}

func checkRebuildInstalls(t *testing.T) {
	const machine = "virsh domuuid openshift-control0"
	up(t, "--until", "control-plane")
	before := shell(t, machine)
	contains(t, expect(t, 2, "upikit", "rebuild").stderr, "--yes")
	if shell(t, machine) != before {
		t.Error("a rebuild that nobody confirmed replaced the machine")
	}
	t.Logf("rebuild took %s", expect(t, 0, "upikit", "rebuild", "--yes", "--timeout", "15m").took)
	if generations := shell(t, "cd "+stateDir+"/private; ls -d generation-*"); generations != "generation-2" {
		t.Errorf("the generations are %q", generations)
	}
	checkReady(t, "control0")
}

func checkAddWhileDegraded(t *testing.T) {
	const pruner = `{"status": {"conditions": [
		{"type": "Available", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"},
		{"type": "Progressing", "status": "False", "lastTransitionTime": "2026-01-01T00:00:00Z"},
		{"type": "Degraded", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z", "message": "ImagePrunerDegraded: the job has failed"}]}}`
	oc(t, "patch clusteroperator image-registry --subresource status --type merge --patch '"+pruner+"'")
	oc(t, "wait clusterversion/version --for condition=Failing --timeout 5m")
	added := expect(t, 0, "upikit", "node", "add", "--timeout", "10m")
	t.Logf("node add took %s", added.took)
	contains(t, added.stderr, degradedWarning)
	checkReady(t, "control0", "compute0")
}

func checkSnapshotAndRouters(t *testing.T) {
	oc(t, "create configmap before")
	onNode(t, "compute0", "echo before >note")
	onNode(t, "control0", "echo before >note; sudo touch /etc/rig-no-router")
	if !runUntil(t, awaitsRouters, "snapshot", "create", "clean") {
		t.Fatal("snapshot create reported success with the routers down")
	}
	contains(t, oc(t, "get clusteroperator authentication ingress --no-headers"), "True")
	contains(t, expect(t, 7, "upikit", "start", "--timeout", "15s").stderr, "the OAuth route", "is not responding")
	contains(t, run(t, "upikit", "status"), "not healthy", "no node responds on port 443")

	onNode(t, "control0", "sudo rm /etc/rig-no-router")
	started := expect(t, 0, "upikit", "start", "--timeout", "10m")
	contains(t, started.stderr, degradedWarning)
	contains(t, started.stdout, "https://"+consoleName)
}

func awaitsRouters(event report.Event) bool {
	return event.Type == report.EventWaiting && strings.Contains(event.Message, "the OAuth route")
}

func checkRemoveKeepsTheRest(t *testing.T) {
	oc(t, "create configmap after")
	onNode(t, "control0", "echo after >note")
	contains(t, expect(t, 2, "upikit", "node", "remove", "compute0").stderr, "--yes")
	wantNote(t, "compute0", "before")
	run(t, "upikit", "node", "remove", "compute0", "--yes", "--timeout", "10m")
	checkReady(t, "control0")
	notContains(t, run(t, "virsh", "list", "--all"), "compute0")
	wantNote(t, "control0", "after")
}

func checkRestoreAfterRebuild(t *testing.T) {
	password := func() string {
		return decode[report.Credentials](t, run(t, "upikit", "credentials", "-o", "json")).Password
	}
	first := password()
	// By this step the old machines are deleted and the new ones are running. The rest is an ordinary install.
	if !runUntil(t, func(event report.Event) bool { return isStepStart(event) && event.StepID == "wait-bootstrap" }, "rebuild", "--yes") {
		t.Fatal("the rebuild never waited for bootstrap")
	}
	if password() == first {
		t.Error("the rebuild kept the old install's password")
	}

	// The snapshot has the file that keeps the routers down, so the restore must wait for them too.
	waited := false
	runUntil(t, func(event report.Event) bool {
		if awaitsRouters(event) && !waited {
			waited = true
			onNode(t, "control0", "sudo rm /etc/rig-no-router")
		}
		return false
	}, "snapshot", "restore", "clean", "--yes")
	if !waited {
		t.Error("the restore reported success with the routers down")
	}
	checkReady(t, "control0", "compute0")
	configMaps := oc(t, "get configmaps")
	contains(t, configMaps, "before")
	notContains(t, configMaps, "after")
	wantNote(t, "control0", "before")
	wantNote(t, "compute0", "before")
	if password() != first {
		t.Error("the password is not the snapshot's")
	}
}

func checkMemoryRestore(t *testing.T) {
	before := bootIDs(t)
	run(t, "upikit", "snapshot", "create", "warm", "--memory", "--timeout", "10m")
	onNode(t, "control0", "echo after >note")
	run(t, "upikit", "snapshot", "restore", "warm", "--yes", "--timeout", "10m")
	if after := bootIDs(t); after != before {
		t.Errorf("the boot ids changed from %s to %s", before, after)
	}
	wantNote(t, "control0", "before")
	checkClock(t, "control0")
}

func checkDeleteKeepsTheDisks(t *testing.T) {
	run(t, "upikit", "snapshot", "delete", "warm", "--yes")
	notContains(t, run(t, "ls", "/var/lib/libvirt/images"), ".memory")
	run(t, "upikit", "snapshot", "delete", "clean", "--yes")
	notContains(t, run(t, "upikit", "snapshot", "list"), "clean")
	// A running QEMU would keep reading a deleted file, so the files themselves are checked.
	layers := shell(t, `for name in $(virsh list --name); do virsh dumpxml "$name"; done | grep -oP "source file='\K[^']+qcow2"`)
	if left := shell(t, "ls /var/lib/libvirt/images | grep -c 'control0.*qcow2'"); left != "1" {
		t.Errorf("control0 has %s layers, and no snapshot", left)
	}
	wantNote(t, "control0", "before")
	for layer := range strings.FieldsSeq(layers) {
		if _, err := os.Stat(layer); err != nil {
			t.Errorf("a layer of a running node is missing: %v", err)
		}
	}
}
