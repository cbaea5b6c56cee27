package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

const memoryFiles = "/var/lib/libvirt/images/*.memory"

// savedCluster is a cluster of two nodes, with what they had when the snapshot "clean" was created.
type savedCluster struct {
	bootIDs, configMaps string
	// expiry is when the kubelets' certificates in the snapshot "short" expire.
	expiry time.Time
}

// TestFullMemory suspends and restores a cluster with real etcd and kube-apiserver. Its worker has UEFI and a TPM.
func TestFullMemory(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	edit(t, "lab.yaml", "workers: {", "workers: {count: 1, ")
	edit(t, "lab.yaml", "nodes:\n", "nodes:\n  compute0: {firmware: uefi, tpm: true}\n")
	up(t)
	var c savedCluster
	for _, part := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"a snapshot does not reboot the nodes", c.checkCreate},
		{"two restores give the same state", c.checkRestores},
		{"start resumes a suspended cluster", c.checkSuspend},
		{"a restore recovers expired certificates", c.checkExpiredCertificates},
		{"a changed disk boots cold", c.checkChangedDisk},
		{"a damaged or missing file boots cold", c.checkUnusableFiles},
	} {
		if !t.Run(part.name, part.check) {
			return
		}
	}
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}

func bootID(t *testing.T, node string) string {
	t.Helper()
	return onNode(t, node, "cat /proc/sys/kernel/random/boot_id")
}

func bootIDs(t *testing.T) string {
	t.Helper()
	return bootID(t, "control0") + " " + bootID(t, "compute0")
}

// markedConfigMaps returns the test's own objects, with their ids and versions.
func markedConfigMaps(t *testing.T) string {
	t.Helper()
	return oc(t, `get --raw /api/v1/namespaces/default/configmaps | jq -c '.items | map(select(.data.marked))'`)
}

func markConfigMap(t *testing.T, name string) {
	t.Helper()
	create(t, "/api/v1/namespaces/default/configmaps", `{"metadata": {"name": "`+name+`"}, "data": {"marked": "yes"}}`)
}

// resumeWith runs a command that must resume the nodes without a warning, and returns its progress output.
func (c *savedCluster) resumeWith(t *testing.T, args ...string) string {
	t.Helper()
	began := time.Now()
	r := expect(t, 0, append([]string{"upikit", "--yes", "--timeout", "5m"}, args...)...)
	t.Logf("%s took %s:\n%s", args, r.took, r.stderr)
	leases := oc(t, "get --raw /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases | jq '[.items[].spec.renewTime]'")
	for _, renewed := range decode[[]time.Time](t, leases) {
		if renewed.Before(began) {
			t.Errorf("the command began at %s, and returned with a Lease from %s", began, renewed)
		}
	}
	notContains(t, r.stderr, "warning [")
	if now := bootIDs(t); now != c.bootIDs {
		t.Errorf("the boot ids changed from %s to %s", c.bootIDs, now)
	}
	checkClock(t, "control0")
	checkClock(t, "compute0")
	return r.stderr
}

func checkClock(t *testing.T, node string) {
	t.Helper()
	// The clock is set with the delay of starting two programs on an emulated CPU.
	const tolerance = 2
	before := time.Now().Unix()
	shown, err := strconv.ParseInt(onNode(t, node, "date +%s"), 10, 64)
	if after := time.Now().Unix(); err != nil || shown < before-tolerance || shown > after+tolerance {
		t.Errorf("the clock of %s shows %d between %d and %d: %v", node, shown, before, after, err)
	}
}

// writeEverywhere changes the worker's disk, NVRAM and TPM, and a file that is only in its memory.
func writeEverywhere(t *testing.T, value string) {
	t.Helper()
	onNode(t, "compute0", "echo "+value+" | sudo tee /run/note >note; sync")
	writeUEFIVariable(t, "compute0", value)
	writeTPMValue(t, "compute0", value)
}

func wantEverywhere(t *testing.T, want string) {
	t.Helper()
	files := onNode(t, "compute0", "sudo sysctl -qw vm.drop_caches=1; cat note /run/note")
	got := strings.Join([]string{files, readUEFIVariable(t, "compute0"), readTPMValue(t, "compute0")}, "\n")
	if got+"\n" != strings.Repeat(want+"\n", 4) {
		t.Errorf("the disk, the memory, the NVRAM and the TPM contain %q, want %q in each", got, want)
	}
}

func (c *savedCluster) checkCreate(t *testing.T) {
	defineTPMValue(t, "compute0")
	writeEverywhere(t, "before")
	markConfigMap(t, "before")
	c.bootIDs = bootIDs(t)
	c.configMaps = markedConfigMaps(t)
	contains(t, c.configMaps, `"name":"before"`)
	c.resumeWith(t, "snapshot", "create", "clean", "--memory")

	listed := decode[[]report.Snapshot](t, run(t, "upikit", "snapshot", "list", "-o", "json"))[0]
	size := shell(t, "du -cb "+memoryFiles+" | tail -n 1 | cut -f 1")
	if listed.Kind != report.SnapshotMemory || strconv.FormatInt(listed.MemoryBytes, 10) != size || listed.Bytes <= listed.MemoryBytes {
		t.Errorf("the snapshot is %+v, and its memory files have %s bytes", listed, size)
	}
	if modes := shell(t, "stat -c %a "+memoryFiles); modes != "600\n600" {
		t.Errorf("the memory files have the modes %q", modes)
	}

	// The kubelets must not begin to renew these certificates before the snapshot pauses them.
	c.expiry = time.Now().Add(150 * time.Second)
	issueKubeletCertificates(t, c.expiry)
	run(t, "upikit", "snapshot", "create", "short", "--memory", "--timeout", "5m")
}

// issueKubeletCertificates signs the kubelets' keys again with the cluster's signer, and makes the kubelets load the result.
func issueKubeletCertificates(t *testing.T, expiry time.Time) {
	t.Helper()
	read := func(node, files string) (tls.Certificate, string) {
		data := onNode(t, node, "sudo cat "+files)
		pair, err := tls.X509KeyPair([]byte(data), []byte(data))
		if err != nil {
			t.Fatal(err)
		}
		return pair, data
	}
	const signerFile = "/etc/kubernetes/static-pod-resources/tls/kubelet-signer"
	signer, _ := read("control0", signerFile+".crt "+signerFile+".key")
	for _, node := range []string{"control0", "compute0"} {
		for _, use := range []string{"client", "server"} {
			file := "/var/lib/kubelet/pki/kubelet-" + use + "-current.pem"
			old, data := read(node, file)
			old.Leaf.NotBefore = time.Now().Add(-5 * time.Second)
			old.Leaf.NotAfter = expiry
			der, err := x509.CreateCertificate(rand.Reader, old.Leaf, signer.Leaf, old.Leaf.PublicKey, signer.PrivateKey)
			if err != nil {
				t.Fatal(err)
			}
			_, key := pem.Decode([]byte(data + "\n"))
			if err := os.WriteFile("short.pem", append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key...), 0o600); err != nil {
				t.Fatal(err)
			}
			shell(t, "upikit ssh "+node+" -- sudo tee "+file+" <short.pem >/dev/null")
		}
		onNode(t, node, "sudo systemctl restart kubelet")
	}
	for _, node := range []string{"control0", "compute0"} {
		eventually(t, "the kubelet on "+node, func() bool { return try(t, "upikit", "oc", "--", "get", "--raw", kubeletHealth(node)).status == 0 })
	}
}

func kubeletHealth(node string) string {
	return "/api/v1/nodes/" + node + ".openshift.local/proxy/healthz"
}

func (c *savedCluster) checkRestores(t *testing.T) {
	for _, change := range []string{"first1", "second"} {
		writeEverywhere(t, change)
		markConfigMap(t, change)
		notContains(t, c.resumeWith(t, "snapshot", "restore", "clean"), "restarted the kubelet")
		wantEverywhere(t, "before")
		if now := markedConfigMaps(t); now != c.configMaps {
			t.Errorf("the API serves %s, want %s", now, c.configMaps)
		}
	}
}

func (c *savedCluster) checkSuspend(t *testing.T) {
	writeEverywhere(t, "asleep")
	kept := shell(t, "ls "+memoryFiles)
	contains(t, run(t, "upikit", "suspend"), "is suspended", "Start it before")
	if left := shell(t, "virsh list --name; pgrep upikit --runstates R,S || true"); left != "" {
		t.Errorf("still running:\n%s", left)
	}
	for _, command := range []string{"stop", "status", "list", "why"} {
		contains(t, run(t, "upikit", command), "suspended")
	}
	contains(t, run(t, "upikit", "plan"), "resume the nodes from their saved memory")
	c.resumeWith(t, "start")
	wantEverywhere(t, "asleep")
	if now := shell(t, "ls "+memoryFiles); now != kept {
		t.Errorf("the memory files are now:\n%s\nand the snapshots need:\n%s", now, kept)
	}
	if again, _ := up(t); again.Changed {
		t.Errorf("up changed something: %+v", again.Steps)
	}
}

func (c *savedCluster) checkExpiredCertificates(t *testing.T) {
	time.Sleep(time.Until(c.expiry))
	output := c.resumeWith(t, "snapshot", "restore", "short")
	for _, node := range []string{"control0", "compute0"} {
		contains(t, output, "restarted the kubelet on "+node, "approved the client certificate request of "+node, "approved the serving certificate request of "+node)
		oc(t, "get --raw "+kubeletHealth(node))
	}
}

func (c *savedCluster) checkChangedDisk(t *testing.T) {
	run(t, "upikit", "suspend")
	run(t, "virsh", "start", "openshift-control0")
	eventually(t, "control0 to boot", func() bool {
		return try(t, "upikit", "ssh", "control0", "--", "echo virsh >note; sync").status == 0
	})
	run(t, "virsh", "destroy", "openshift-control0")
	contains(t, run(t, "upikit", "plan"), "disk vda of control0 has changed")
	started := expect(t, 0, "upikit", "start", "--timeout", "10m")
	t.Logf("a cold start took %s", started.took)
	contains(t, started.stderr, "warning [cold-start]", "disk vda of control0 has changed")
	notContains(t, c.bootIDs, strings.Fields(bootIDs(t))...)
	wantNote(t, "control0", "virsh")
	contains(t, markedConfigMaps(t), `"name":"before"`)
}

func (c *savedCluster) checkUnusableFiles(t *testing.T) {
	const each = "for file in /var/lib/libvirt/images/*compute0*.memory; do "
	for _, damage := range []struct{ script, reason string }{
		// Only QEMU can notice this one, because the size and the time of the file stay the same.
		{each + `touch -r $file stamp; dd if=/dev/urandom of=$file bs=1M seek=8 count=8 conv=notrunc; touch -r stamp $file; done`, "cannot be loaded"},
		{each + "truncate -s 1M $file; done", "the saved memory of compute0 is damaged"},
		{each + "rm $file; done", "the saved memory of compute0 is missing"},
	} {
		shell(t, damage.script)
		warnings := ""
		// The rest of the command is an ordinary start.
		runUntil(t, func(event report.Event) bool {
			if event.Finding != nil && event.Finding.ID == "cold-start" {
				warnings += event.Finding.Message
			}
			return isStepStart(event) && event.StepID == "wait-nodes"
		}, "snapshot", "restore", "clean", "--yes")
		contains(t, warnings, damage.reason)
	}
	eventually(t, "control0 to boot", func() bool { return try(t, "upikit", "ssh", "control0", "--", "true").status == 0 })
	notContains(t, c.bootIDs, bootID(t, "control0"))
}
