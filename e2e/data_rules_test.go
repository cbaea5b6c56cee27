package e2e

import (
	"testing"

	"github.com/upikit/upikit/report"
)

const (
	controlDomain = "openshift-control0"
	poolDir       = "/var/lib/libvirt/images"
)

// TestFullDataRules changes one installed cluster in the ways that users do without upikit.
func TestFullDataRules(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	edit(t, "lab.yaml", "nodes:\n  control0: {", "cache: true\nnodes:\n  control0: {extraDisks: [1Gi], ")
	// The first install reads its files from pipes.
	shell(t, "upikit up --timeout 15m -f <(cat install-config.yaml) --lab <(cat lab.yaml)")
	contains(t, shell(t, "cd /; upikit up"), "is up; nothing was changed")
	up(t, "--lab", "lab.yaml")
	for _, part := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"a second directory", checkSecondDirectory},
		{"a frozen libvirtd", checkFrozenLibvirt},
		{"a stopped network and a deleted image store", checkRepairs},
		{"added devices, a new size and a clone", checkDevicesAndClone},
		{"an older state file", checkOlderState},
		{"a full state disk", checkFullStateDisk},
		{"a snapshot created with virsh", checkVirshSnapshot},
		{"a missing extra disk", checkMissingDisk},
		{"a new name, and a lost state", checkDestroyWithoutState},
	} {
		if !t.Run(part.name, part.check) {
			return
		}
	}
}

// bootOnly runs a command until it only waits for the cluster, and then waits for control0's SSH server.
func bootOnly(t *testing.T, args ...string) {
	t.Helper()
	runUntil(t, func(event report.Event) bool { return isStepStart(event) && event.StepID == "wait-nodes" }, args...)
	eventually(t, "control0's SSH server", func() bool { return try(t, "upikit", "ssh", "control0", "--", "true").status == 0 })
}

func writeNote(t *testing.T, text string) {
	t.Helper()
	onNode(t, "control0", "echo "+text+" >note; sync")
}

func checkSecondDirectory(t *testing.T) {
	first := run(t, "pwd")
	shell(t, "mkdir second; cp install-config.yaml lab.yaml second; echo 'users: [bob]' >>second/lab.yaml")
	contains(t, run(t, "upikit", "plan", "-f", "second/install-config.yaml"), "created from the files in "+first)
	contains(t, expect(t, 2, "upikit", "up", "-f", "second/install-config.yaml").stderr, first, "--yes")
}

func checkFrozenLibvirt(t *testing.T) {
	pid := run(t, "cat", "/run/libvirtd.pid")
	run(t, "kill", "-STOP", pid)
	for _, command := range []string{"stop --timeout 2s", "plan --timeout 2s", "cache list --timeout 2s"} {
		contains(t, shell(t, "! upikit "+command+" 2>&1"), "libvirt", "--timeout")
	}
	contains(t, shell(t, "! timeout --preserve-status -s INT 2 upikit stop 2>&1"), "interrupted", "libvirt")
	contains(t, expect(t, 4, "upikit", "stop").stderr, "libvirt is not responding")
	run(t, "kill", "-CONT", pid)
}

func checkRepairs(t *testing.T) {
	const store = "/var/cache/upikit/registry-v1"
	const openStore = `ls -l /proc/$(pgrep -f '^[^ ]* serve --run-dir')/fd | grep registry-v1`
	run(t, "rm", "-r", store)
	contains(t, run(t, "upikit", "plan"), "recreate the image cache directory: it was deleted")
	up(t)
	notContains(t, shell(t, openStore), "deleted")
	run(t, "virsh", "net-destroy", "upikit-openshift")
	up(t)
	checkReady(t, "control0")
}

func checkDevicesAndClone(t *testing.T) {
	uuid := run(t, "virsh", "domuuid", controlDomain)
	shell(t, `qemu-img create -q -f qcow2 `+poolDir+`/mine.qcow2 1G
		virsh attach-disk `+controlDomain+` `+poolDir+`/mine.qcow2 vdz --subdriver qcow2 --config
		virsh attach-interface `+controlDomain+` network upikit-openshift --mac 52:54:00:00:00:99 --model virtio --config
		sed -i 's/memory: 2Gi/memory: 1600Mi/' lab.yaml`)
	contains(t, run(t, "upikit", "plan"), "needs a restart",
		"keeps a manually attached device: disk vdz", "keeps a manually attached device: interface 52:54:00:00:00:99")
	contains(t, expect(t, 0, "upikit", "up").stderr, "[restart-needed]", "node restart control0")
	contains(t, run(t, "upikit", "status"), "control0 needs a restart")
	writeNote(t, "first")
	bootOnly(t, "node", "restart", "control0")
	notContains(t, run(t, "upikit", "status"), "needs a restart")
	contains(t, run(t, "virsh", "dumpxml", controlDomain), "1638400", "mine.qcow2", "52:54:00:00:00:99")

	run(t, "upikit", "stop")
	run(t, "virt-clone", "--original", controlDomain, "--name", "copy", "--auto-clone", "--check", "disk_size=off")
	const clone = "virsh dumpxml copy; sha256sum " + poolDir + "/*-clone.qcow2"
	before := shell(t, clone)
	run(t, "upikit", "snapshot", "create", "first")
	if shell(t, clone) != before || run(t, "virsh", "domuuid", controlDomain) != uuid {
		t.Error("the snapshot changed the clone, or replaced the node's domain")
	}
	contains(t, run(t, "virsh", "dumpxml", controlDomain), "mine.qcow2", "52:54:00:00:00:99")
	shell(t, "virsh undefine copy; rm "+poolDir+"/*-clone.qcow2")
}

func checkOlderState(t *testing.T) {
	run(t, "cp", stateDir+"/state.json", "backup.json")
	run(t, "upikit", "snapshot", "create", "second")
	bootOnly(t, "start")
	writeNote(t, "newest")
	run(t, "upikit", "stop")
	run(t, "cp", "backup.json", stateDir+"/state.json")
	const disks = "sha256sum " + poolDir + "/openshift-*.qcow2"
	before := shell(t, disks)
	contains(t, expect(t, 4, "upikit", "start").stderr, "newer data", "upikit adopt")
	if shell(t, disks) != before {
		t.Error("the refused start changed a disk")
	}
	contains(t, expect(t, 2, "upikit", "adopt").stderr, "snapshots that were created after", "--yes")
	run(t, "upikit", "adopt", "--yes")
	bootOnly(t, "up")
	wantNote(t, "control0", "newest")
}

func checkFullStateDisk(t *testing.T) {
	// The services keep their files open, so only the record's own directory moves to the small disk.
	shell(t, `mkdir /run/real; mount --bind `+stateDir+` /run/real; mount -t tmpfs -o size=1m,mode=755 state `+stateDir+`
		cp /run/real/{state.json,id} `+stateDir+`; ln -s /run/real/{private,access} `+stateDir+`; cp /dev/zero `+stateDir+`/filler || true`)
	contains(t, expect(t, 4, "upikit", "snapshot", "restore", "first", "--yes").stderr, "no space left")
	shell(t, "umount "+stateDir+" /run/real")
	wantNote(t, "control0", "newest")
}

func checkVirshSnapshot(t *testing.T) {
	run(t, "virsh", "snapshot-create-as", controlDomain, "mine", "--disk-only", "--diskspec", "vdz,snapshot=no")
	writeNote(t, "overlay")
	run(t, "upikit", "stop")
	contains(t, expect(t, 4, "upikit", "start").stderr, "newer data", ".mine")
	run(t, "upikit", "adopt", "--yes")
	run(t, "virsh", "snapshot-delete", "--metadata", controlDomain, "mine")
	bootOnly(t, "start")
	wantNote(t, "control0", "overlay")
	bootOnly(t, "snapshot", "restore", "first", "--yes")
	wantNote(t, "control0", "first")
}

func checkMissingDisk(t *testing.T) {
	run(t, "upikit", "stop", "--force")
	extra := shell(t, "virsh domblklist "+controlDomain+` | awk '$1 == "vdb" { print $2 }'`)
	run(t, "mv", extra, "moved.qcow2")
	contains(t, expect(t, 4, "upikit", "start").stderr, "disk vdb of control0 is missing")
	expect(t, 1, "test", "-e", extra)
	run(t, "mv", "moved.qcow2", extra)
}

func checkDestroyWithoutState(t *testing.T) {
	edit(t, "install-config.yaml", "name: openshift", "name: renamed")
	contains(t, expect(t, 2, "upikit", "destroy", "--yes").stderr, "destroy --cluster openshift")
	edit(t, "install-config.yaml", "name: renamed", "name: openshift")
	run(t, "upikit", "stop")
	run(t, "rm", "-r", stateDir)
	contains(t, expect(t, 4, "upikit", "destroy", "--yes").stderr, "domain "+controlDomain, "--orphans")
	run(t, "upikit", "destroy", "--yes", "--orphans")
	// The user's own disk must still exist.
	run(t, "rm", poolDir+"/mine.qcow2")
	checkNothingLeft(t)
}
