package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

// podUser is in the range that OpenShift gives to a project.
const podUser = "1000650000"

// podWithClaim sets no fsGroup. With one, the kubelet would change the volume's
// owner and mode, and would hide a directory that only root can write to.
// The rig has no pod network, and no controller that creates service accounts.
const podWithClaim = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: writer}
automountServiceAccountToken: false
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  serviceAccountName: writer
  hostNetwork: true
  securityContext: {runAsNonRoot: true, runAsUser: ` + podUser + `}
  containers:
  - name: writer
    image: localhost/busybox:rig
    imagePullPolicy: Never
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`

// TestFullPodKeepsData runs a real pod on a volume of the default storage class.
// The real scheduler, volume binder, kubelet and containerd do the work.
func TestFullPodKeepsData(t *testing.T) {
	t.Setenv("UPIKIT_RIG_PODS", "1")
	if !inRig(t) {
		return
	}
	edit(t, "install-config.yaml", "replicas: 3", "replicas: 1")
	edit(t, "lab.yaml", "libvirt:", "registry: false\nlibvirt:")
	up(t)
	t.Cleanup(func() { showPod(t) })

	oc(t, "create --validate=false --filename - <<'END'"+podWithClaim+"END")
	inPod(t, "echo first >/data/note")
	checkNoteIsOnVolume(t)

	run(t, "upikit", "stop")
	run(t, "upikit", "snapshot", "create", "first")
	run(t, "upikit", "start", "--timeout", "15m")
	checkPodReads(t, "after stop and start", "note: first")

	inPod(t, "echo second >/data/note; echo later >/data/other; sync")
	checkPodReads(t, "after the second write", "note: second\nother: later")

	run(t, "upikit", "snapshot", "restore", "first", "--yes", "--timeout", "15m")
	checkPodReads(t, "after the restore", "note: first")
}

// inPod waits until the pod's container runs, and then runs a script in it, which must succeed.
// The pod's status is not enough: after a start, it is the status from before the stop.
func inPod(t *testing.T, script string) string {
	t.Helper()
	podShell := []string{"upikit", "oc", "--", "exec", "writer", "--", "sh", "-ec"}
	deadline := time.Now().Add(4 * time.Minute)
	for {
		probe := try(t, append(podShell, "true")...)
		if probe.status == 0 {
			return run(t, append(podShell, script)...)
		}
		if time.Now().After(deadline) {
			t.Fatalf("the pod does not run: %s", probe.stderr)
		}
		time.Sleep(3 * time.Second)
	}
}

func checkPodReads(t *testing.T, when, want string) {
	t.Helper()
	got := inPod(t, `cd /data; for file in *; do echo "$file: $(cat "$file")"; done`)
	if got != want {
		t.Fatalf("%s, the pod reads %q, want %q", when, got, want)
	}
}

// checkNoteIsOnVolume follows the claim to its directory on the node.
func checkNoteIsOnVolume(t *testing.T) {
	t.Helper()
	claim := strings.Fields(oc(t, "get pvc data -o jsonpath='{.status.phase} {.spec.storageClassName} {.spec.volumeName}'"))
	if len(claim) != 3 || claim[0] != "Bound" || claim[1] != "upikit-local" {
		t.Fatalf("the claim is %q, want it bound to a volume of upikit-local", claim)
	}
	directory := oc(t, "get pv "+claim[2]+" -o jsonpath='{.spec.local.path}'")
	owner := run(t, "upikit", "ssh", "control0", "--", "sudo", "stat", "-c", "%u", directory+"/note")
	if owner != podUser {
		t.Errorf("on the node, %s/note belongs to user %s, want %s", directory, owner, podUser)
	}
}

// showPod logs why a pod may not run, if the test failed.
func showPod(t *testing.T) {
	if !t.Failed() {
		return
	}
	// The test's context has ended by now, so try cannot be used.
	out, _ := exec.Command("sh", "-c", `upikit oc -- describe pod/writer pvc/data
		upikit ssh control0 -- sudo tail -n 25 /var/log/kube-scheduler.log /var/log/containerd.log /var/log/kubelet.log`).CombinedOutput()
	t.Logf("the pod, and the node's logs:\n%s", out)
}
