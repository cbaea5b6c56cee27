package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

const (
	foreignNetwork = `virsh net-define <(echo "<network><name>upikit-openshift</name></network>")`
	foreignDomain  = `virsh define <(echo "<domain type='qemu'><name>openshift-control0</name><memory>65536</memory><os><type>hvm</type></os></domain>")`
)

// TestMishaps tests a series of failures during an install. It never finishes an install, so it is quick.
func TestMishaps(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	const password = "hunter2-7f3c9a1e5b"
	auth := base64.StdEncoding.EncodeToString([]byte("robot:" + password))
	edit(t, "install-config.yaml", `"fake":{"auth":"aWQ6cGFzcwo="}`, `"registry.rig.test":{"auth":"`+auth+`"}`)
	shell(t, `chmod 600 install-config.yaml; mount -t tmpfs -o size=16m,mode=755 state /var/lib/upikit`)
	bootAndKill := func(t *testing.T) {
		upUntil(t, func(event report.Event) bool { return event.StepID == "wait-bootstrap" })
	}

	t.Run("foreign objects survive up and destroy", checkForeignObjects)
	bootAndKill(t)
	t.Run("a second writer is told which command has locked the cluster", func(t *testing.T) {
		upUntil(t, func(event report.Event) bool {
			if event.StepID == "wait-bootstrap" {
				contains(t, expect(t, 10, "upikit", "destroy", "--yes").stderr, "`upikit up` (process ")
			}
			return event.StepID == "wait-bootstrap"
		})
	})
	t.Run("no secret is exposed", func(t *testing.T) { checkSecrets(t, "", password, auth) })
	t.Run("a config changed after boot is refused", func(t *testing.T) {
		edit(t, "install-config.yaml", "hostPrefix: 23", "hostPrefix: 24")
		contains(t, expect(t, 3, "upikit", "up").stderr, "changed after the nodes booted")
		edit(t, "install-config.yaml", "hostPrefix: 24", "hostPrefix: 23")
	})
	t.Run("a full disk loses no state", func(t *testing.T) {
		before := run(t, "cat", stateDir+"/state.json")
		try(t, "cp", "/dev/zero", "/var/lib/upikit/filler")
		contains(t, expect(t, 4, "upikit", "up", "--workers", "2").stderr, "no space left")
		if run(t, "cat", stateDir+"/state.json") != before {
			t.Error("the state changed")
		}
		run(t, "rm", "/var/lib/upikit/filler")
	})
	t.Run("expired certificates are reported", func(t *testing.T) {
		shell(t, `cd `+stateDir+`; cp state.json /run/state.json; jq '.generation.rendered = "2020-01-01T00:00:00Z"' /run/state.json >state.json`)
		contains(t, expect(t, 5, "upikit", "up").stderr, "the install certificates expired")
		run(t, "cp", "/run/state.json", stateDir+"/state.json")
	})
	t.Run("plan shows drift and up repairs it", func(t *testing.T) {
		shell(t, `virsh destroy openshift-control0; virsh undefine openshift-control0; kill -9 $(pgrep -f '^[^ ]* serve --run-dir')`)
		eventually(t, "the drift", func() bool { return strings.Contains(run(t, "upikit", "plan"), "not running") })
		contains(t, run(t, "upikit", "plan"), "recreate the missing VM of control0")
		bootAndKill(t)
		if plan := run(t, "upikit", "plan"); strings.Contains(plan, "drifted") {
			t.Errorf("drift is left:\n%s", plan)
		}
	})
	t.Run("a bootstrap node that was switched off cannot resume", func(t *testing.T) {
		run(t, "virsh", "destroy", "openshift-bootstrap")
		contains(t, expect(t, 5, "upikit", "up").stderr, "bootstrap", "upikit rebuild")
	})
	t.Run("destroy needs neither the state file nor free space", func(t *testing.T) {
		run(t, "truncate", "--size=100", stateDir+"/state.json")
		try(t, "cp", "/dev/zero", "/var/lib/upikit/filler")
		contains(t, expect(t, 4, "upikit", "up").stderr, "is damaged", "upikit destroy")
		run(t, "upikit", "destroy", "--yes")
		run(t, "rm", "/var/lib/upikit/filler")
		checkNothingLeft(t)
	})
	t.Run("orphans are deleted only with --orphans", func(t *testing.T) {
		upUntil(t, func(event report.Event) bool { return event.StepID == "network" && !isStepStart(event) })
		run(t, "rm", "-r", stateDir)
		contains(t, expect(t, 4, "upikit", "up").stderr, "--orphans")
		contains(t, expect(t, 4, "upikit", "destroy", "--yes").stderr, "network upikit-openshift", "--orphans")
		contains(t, run(t, "virsh", "net-list"), "upikit-openshift")
		run(t, "upikit", "destroy", "--yes", "--orphans")
		checkNothingLeft(t)
	})
}

func checkForeignObjects(t *testing.T) {
	shell(t, foreignNetwork)
	before := run(t, "virsh", "net-dumpxml", "upikit-openshift")
	contains(t, expect(t, 4, "upikit", "up").stderr, "network named upikit-openshift already exists and was not created by upikit")
	run(t, "upikit", "destroy", "--yes")
	if run(t, "virsh", "net-dumpxml", "upikit-openshift") != before {
		t.Error("the foreign network changed")
	}
	shell(t, "virsh net-undefine upikit-openshift; "+foreignDomain)

	// A volume's name contains the cluster's ID, which is assigned by the first run.
	upUntil(t, func(event report.Event) bool { return event.StepID == "image" && isStepStart(event) })
	id := decode[[]report.Cluster](t, run(t, "upikit", "list", "-o", "json"))[0].ID
	volume := "/var/lib/libvirt/images/openshift-" + id + "-bootstrap.qcow2"
	shell(t, `echo precious >`+volume+`; virsh pool-refresh default || true`)
	look := `virsh dumpxml openshift-control0; cat ` + volume
	before = shell(t, look)
	contains(t, expect(t, 4, "upikit", "up").stderr, "was not created by upikit")
	contains(t, run(t, "upikit", "plan"), "volume named openshift-"+id+"-bootstrap.qcow2", "domain named openshift-control0")
	run(t, "upikit", "destroy", "--yes")
	if shell(t, look) != before {
		t.Error("the foreign domain or volume changed")
	}
	shell(t, `virsh undefine openshift-control0; rm `+volume)
	checkNothingLeft(t)
}
