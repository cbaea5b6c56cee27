package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/testenv"
)

// firstRelease is the commit of the first release. Every later release must be able to read its stored formats.
const firstRelease = "605a358"

// TestFullEarlierRelease takes over a cluster and a snapshot that the first release created, and rotates its snapshots.
func TestFullEarlierRelease(t *testing.T) {
	if outsideRig() {
		testenv.Program(t, "libvirtd")
		t.Setenv("UPIKIT_TEST_EARLIER", t.TempDir())
		shell(t, `git -C .. archive `+firstRelease+` | tar -xC "$UPIKIT_TEST_EARLIER"; cd "$UPIKIT_TEST_EARLIER"; CGO_ENABLED=0 go build -trimpath -o upikit ./cmd/upikit`)
	}
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	earlier := filepath.Join(os.Getenv("UPIKIT_TEST_EARLIER"), "upikit")
	run(t, earlier, "up", "--timeout", "15m")
	writeNote(t, "saved")
	run(t, earlier, "stop")
	run(t, earlier, "snapshot", "create", "clean")
	uuid := run(t, "virsh", "domuuid", controlDomain)

	run(t, "upikit", "start", "--timeout", "15m")
	if again, _ := up(t); again.Changed {
		t.Errorf("up changed the earlier release's cluster: %+v", again.Steps)
	}
	writeNote(t, "later")
	bootOnly(t, "snapshot", "restore", "clean", "--yes")
	wantNote(t, "control0", "saved")
	if run(t, "virsh", "domuuid", controlDomain) != uuid {
		t.Error("the restore replaced the node's domain")
	}

	t.Log("a snapshot is deleted from under a newer one while the node runs")
	writeNote(t, "rotated")
	bootOnly(t, "snapshot", "create", "s0")
	notContains(t, expect(t, 0, "upikit", "snapshot", "delete", "clean", "--yes").stderr, "merge-postponed")
	wantLayers(t, "2")
	bootOnly(t, "snapshot", "restore", "s0", "--yes")
	wantNote(t, "control0", "rotated")
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}

func wantLayers(t *testing.T, want string) {
	t.Helper()
	if got := shell(t, "ls "+poolDir+" | grep -c 'control0.*qcow2$'"); got != want {
		t.Fatalf("control0 has %s layers, want %s", got, want)
	}
}

// TestFullSnapshotRotation simulates a nightly snapshot job on a stopped cluster 100 times, and writes a new block each time.
func TestFullSnapshotRotation(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	// No install is needed to rotate snapshots, so edit the record to mark the install as finished.
	up(t, "--until", "control-plane")
	shell(t, `upikit stop --force --yes; virsh undefine openshift-bootstrap; cd `+stateDir+`
		jq '.generation |= (.bootstrapComplete = .rendered | .installComplete = .rendered | .nodesComplete = .rendered)' state.json >/run/state.json; cp /run/state.json .`)
	const top = `"$(virsh domblklist ` + controlDomain + ` | awk '$1 == "vda" { print $2 }')"`
	run(t, "upikit", "snapshot", "create", "s0")
	began := time.Now()
	for round := 1; round <= 100; round++ {
		shell(t, fmt.Sprintf("qemu-io -c 'write -P %[1]d %[1]dM 64k' %[2]s; upikit snapshot create s%[1]d; upikit snapshot delete s%[3]d --yes", round, top, round-1))
		wantLayers(t, "2")
	}
	t.Logf("100 rotations took %s", time.Since(began))
	shell(t, `for round in {1..100}; do qemu-io -r -c "read -P $round ${round}M 64k" `+top+`; done; qemu-img check `+top)
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}
