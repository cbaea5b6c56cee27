package e2e

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

// TestFullLifecycle stops, starts, scales and restores one 3+2 cluster.
func TestFullLifecycle(t *testing.T) {
	if !inRig(t) {
		return
	}
	shell(t, "grep -q ^storage lab.yaml || printf 'storage: false\nregistry: false\n' >>lab.yaml")
	up(t)
	for _, part := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"a rebuild that fails leaves the cluster running", checkFailedRebuild},
		{"start recovers expired certificates", checkStopAndStart},
		{"connections stay open while workers are added and removed", checkScaling},
		{"a restore brings back an object and a node", checkRestore},
		{"destroy deletes the snapshots too", func(t *testing.T) {
			run(t, "upikit", "destroy", "--yes")
			checkNothingLeft(t)
		}},
	} {
		if !t.Run(part.name, part.check) {
			return
		}
	}
}

func checkFailedRebuild(t *testing.T) {
	const everything = `cat ` + stateDir + `/state.json; ls ` + stateDir + `/private; virsh list; pgrep upikit`
	before := shell(t, everything)
	contains(t, expect(t, 2, "upikit", "rebuild").stderr, "delete all data on its nodes", "--yes")
	if r := try(t, "upikit", "rebuild", "--yes", "--release", "4.21.0-okd-scos.9"); r.status == 0 || !strings.Contains(r.stderr, "The cluster was not changed") {
		t.Errorf("a release that does not exist exited with %d:\n%s", r.status, r.stderr)
	}
	shell(t, `printf '#!/bin/sh\n[ "$2" != ignition-configs ] && exec %s "$@"\n' /var/cache/upikit/v1/programs/*/openshift-install >failing; chmod +x failing`)
	contains(t, expect(t, 1, "upikit", "rebuild", "--yes", "--installer", "./failing").stderr, "ignition: ", "The cluster was not changed")
	if after := shell(t, everything); after != before {
		t.Errorf("it was:\n%s\nand is:\n%s", before, after)
	}
}

// shortenCertificates uses the cluster's own signer to issue kubelet certificates that expire immediately.
const shortenCertificates = `
	on() { upikit ssh "$1" -- sudo "${@:2}"; }
	for part in crt key; do on control0 cat /etc/kubernetes/static-pod-resources/tls/kubelet-signer.$part >signer.$part; done
	for node in control{0,1,2} compute{0,1}; do for use in client server; do
		file=/var/lib/kubelet/pki/kubelet-$use-current.pem
		on $node cat $file >old.pem
		openssl x509 -in old.pem -x509toreq -key old.pem -copy_extensions copy |
			openssl x509 -req -copy_extensions copy -CA signer.crt -CAkey signer.key -days 0 >short.pem
		openssl pkey -in old.pem >>short.pem
		on $node tee $file <short.pem >/dev/null
	done; done
	sleep 2; ! openssl x509 -in short.pem -checkend 0`

func checkStopAndStart(t *testing.T) {
	create(t, "/api/v1/namespaces", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "openshift-kube-apiserver-operator"}}`)
	create(t, "/api/v1/namespaces/openshift-kube-apiserver-operator/secrets", `{"apiVersion": "v1", "kind": "Secret",
		"metadata": {"name": "kube-apiserver-to-kubelet-signer", "annotations": {"auth.openshift.io/certificate-not-after": "2099-06-15T12:00:00Z"}}}`)
	shell(t, shortenCertificates)
	stop := expect(t, 0, "upikit", "stop")
	t.Logf("stop took %s", stop.took)
	contains(t, stop.stdout+stop.stderr, "Start it before 2099-06-1", "after that time, starting the cluster is slower")
	if left := shell(t, `virsh list --name; pgrep upikit --runstates R,S || true; for name in $(virsh list --all --name); do virsh domstate --reason "$name"; done | grep -v -e '(shutdown)' -e '^$' || true`); left != "" {
		t.Errorf("still running, or not shut down cleanly:\n%s", left)
	}
	contains(t, run(t, "upikit", "list")+run(t, "upikit", "why"), " stopped ", "upikit start`")

	edit(t, "lab.yaml", "nodes:\n", "nodes:\n  compute1: {memory: 640Mi, extraDisks: [1Gi]}\n")
	began := expect(t, 0, "upikit", "start", "--timeout", "15m")
	t.Logf("start took %s", began.took)
	checkReady(t, fiveNodes...)
	for _, node := range fiveNodes {
		contains(t, began.stderr, "approved the client certificate request of "+node, "approved the serving certificate request of "+node)
		oc(t, "get --raw /api/v1/nodes/"+node+".openshift.local/proxy/healthz")
	}
	contains(t, run(t, "virsh", "dumpxml", "openshift-compute1"), "655360", "vdb")
}

// stream starts oc, and returns its output for the test to read later.
func stream(t *testing.T, path string) *bufio.Reader {
	command := exec.CommandContext(t.Context(), "oc", "--kubeconfig", stateDir+"/access/kubeconfig", "get", "--raw", path)
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	reader := bufio.NewReader(out)
	if _, err := reader.Peek(1); err != nil {
		t.Fatalf("%s returned nothing: %v", path, err)
	}
	return reader
}

func checkScaling(t *testing.T) {
	const size = 12 << 20 // more than the buffers in between can store
	run(t, "upikit", "ssh", "control1", "--", "sudo", "truncate", "-s", "12M", "/var/log/large")
	download := stream(t, "/api/v1/nodes/control1.openshift.local/proxy/logs/large")
	watch := stream(t, "/api/v1/nodes?watch=true&timeoutSeconds=1800")
	events := make(chan string, 1<<16)
	go func() {
		defer close(events)
		for line, err := watch.ReadString('\n'); err == nil; line, err = watch.ReadString('\n') {
			events <- line[:min(len(line), 200)]
		}
	}()
	current := shell(t, `jq -c '.storage.files = [{path: "/etc/current", contents: {source: "data:,yes"}}]' `+stateDir+`/private/generation-1/configs/worker.ign | base64 -w0`)
	create(t, "/api/v1/namespaces/openshift-machine-api/secrets", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "worker-user-data-managed"}, "data": {"userData": "`+current+`"}}`)
	create(t, "/api/v1/namespaces/default/serviceaccounts", `{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}`)
	create(t, "/api/v1/namespaces/default/pods", `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "tenant"},
		"spec": {"nodeName": "compute0.openshift.local", "terminationGracePeriodSeconds": 0, "automountServiceAccountToken": false, "containers": [{"name": "c", "image": "none"}]}}`)

	contains(t, run(t, "upikit", "plan", "--workers", "4"), "create compute2", "create compute3")
	t.Logf("node add took %s", expect(t, 0, "upikit", "node", "add", "--count", "2", "--timeout", "15m").took)
	contains(t, run(t, "upikit", "ssh", "compute3", "--", "cat", "/etc/current"), "yes")
	contains(t, run(t, "upikit", "plan", "--workers", "3"), "drain compute3")
	contains(t, expect(t, 2, "upikit", "node", "remove", "compute0").stderr, "Delete compute0", "--yes")
	contains(t, expect(t, 2, "upikit", "node", "remove", "control1", "--yes").stderr, "only workers can be removed")
	t.Logf("node remove took %s", expect(t, 0, "upikit", "node", "remove", "compute0", "--yes", "--timeout", "15m").took)
	checkReady(t, "control0", "control1", "control2", "compute1", "compute2", "compute3")
	notContains(t, shell(t, "upikit oc -- get pods; virsh list --all; ls /var/lib/libvirt/images; virsh net-dumpxml upikit-openshift; cat /etc/hosts; dig +short @"+services+" compute0.openshift.local"),
		"tenant", "compute0", "192.168.100.200")
	if again, _ := up(t); again.Changed {
		t.Errorf("up undid the change: %+v", again.Steps)
	}

	if n, err := io.Copy(io.Discard, download); n != size || err != nil {
		t.Errorf("the download ended after %d bytes: %v", n, err)
	}
	for event := range events {
		if strings.Contains(event, `"DELETED"`) && strings.Contains(event, "compute0") {
			return
		}
	}
	t.Error("the watch was closed before it reported the node's deletion")
}

func checkRestore(t *testing.T) {
	run(t, "upikit", "node", "remove", "compute3", "--yes")
	oc(t, "create configmap precious --from-literal kept=yes")
	t.Logf("snapshot create took %s", expect(t, 0, "upikit", "snapshot", "create", "clean", "--timeout", "15m").took)
	contains(t, expect(t, 2, "upikit", "snapshot", "create", "clean").stderr, "snapshot clean already exists")
	contains(t, run(t, "upikit", "snapshot", "list"), "clean", "compute1, compute2")
	oc(t, "delete configmap precious")
	run(t, "upikit", "node", "remove", "compute1", "--yes")
	contains(t, expect(t, 2, "upikit", "snapshot", "restore", "dirty", "--yes").stderr, "The names of its snapshots are: clean")

	t.Log("restores are killed while the machines are deleted, and while they are recreated")
	for _, moment := range []string{"restore", "control-plane"} {
		runUntil(t, func(event report.Event) bool {
			if isStepStart(event) && event.StepID == moment {
				time.Sleep(300 * time.Millisecond)
				return true
			}
			return false
		}, "snapshot", "restore", "clean", "--yes")
	}
	var began, running time.Time
	runUntil(t, func(event report.Event) bool {
		if began.IsZero() {
			began = event.Time
		}
		if event.Step != nil && event.Step.State == report.StepApplied && (event.StepID == "control-plane" || event.StepID == "workers") {
			running = event.Time
		}
		return false
	}, "snapshot", "restore", "clean", "--yes")
	t.Logf("all machines ran %s into the restore", running.Sub(began))
	checkReady(t, "control0", "control1", "control2", "compute1", "compute2")
	contains(t, oc(t, "get configmap precious -o yaml"), `kept: "yes"`)
	if again, _ := up(t); again.Changed {
		t.Errorf("up undid the restore: %+v", again.Steps)
	}
}

// TestFullRebuild keeps a snapshot across a rebuild, and goes back to the earlier install.
func TestFullRebuild(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	identity := func() (password, plan string) {
		password = decode[report.Credentials](t, run(t, "upikit", "credentials", "-o", "json")).Password
		plan = shell(t, "upikit plan -o json | jq -c '[.subnet, .release, .nodes]'")
		return password, plan
	}
	run(t, "upikit", "rebuild", "--timeout", "15m")
	oc(t, "create configmap first")
	password, plan := identity()
	run(t, "upikit", "stop")
	run(t, "upikit", "snapshot", "create", "first")

	shell(t, `kill $(ss -Hltnp 'sport = :80' | grep -oP '"site",pid=\K\d+' | head -n 1); sleep 0.5; ! curl -s releases.rig.test`)
	shell(t, `setsid --fork dnsmasq --conf-file=/dev/null --no-resolv --bind-interfaces --listen-address=127.0.0.54 --address=/rig.test/127.0.0.80`)
	t.Logf("with the release site off, rebuild took %s", expect(t, 0, "upikit", "rebuild", "--yes", "--timeout", "15m").took)
	if second, same := identity(); second == password || same != plan {
		t.Errorf("the rebuild kept the password, or changed the plan from %s to %s", plan, same)
	}
	notContains(t, oc(t, "get configmaps"), "first")

	run(t, "rm", "lab.yaml")
	run(t, "upikit", "snapshot", "restore", "first", "--yes", "--timeout", "15m")
	contains(t, oc(t, "get configmaps"), "first")
	if restored := decode[report.Credentials](t, run(t, "upikit", "credentials", "-o", "json")).Password; restored != password {
		t.Error("the credentials are not the snapshot's")
	}
	run(t, "upikit", "snapshot", "delete", "first", "--yes")
	if left := shell(t, "ls "+stateDir+"/private | grep -c generation; ls /var/lib/libvirt/images | grep -c 'control0.*qcow2'"); left != "1\n1" {
		t.Errorf("generations and layers left: %q", left)
	}
	run(t, "upikit", "destroy", "--yes")
	shell(t, "pkill -f -- '^dnsmasq --conf-file=/dev/null'; sleep 0.5")
	checkNothingLeft(t)
}
