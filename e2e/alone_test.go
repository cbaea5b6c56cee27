package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
)

// TestRenderAndServeAlone uses upikit without libvirt, as a user of another hypervisor would.
// It checks `upikit serve` with dig and curl, from network namespaces that act as machines.
func TestRenderAndServeAlone(t *testing.T) {
	if !inRig(t) {
		return
	}
	shell(t, `ip link add lab type bridge; ip addr add 192.168.100.1/24 dev lab; ip link set lab up
		machine() {
			ip netns add "$1"; ip link add "$1" type veth peer name eth0 netns "$1"; ip link set "$1" up
			ip -n "$1" addr add "$2/24" dev eth0; ip -n "$1" link set eth0 up; ip -n "$1" route add default via "${2%.*}.1"
		}
		machine bootstrap 192.168.100.10; ip link set bootstrap master lab
		machine control0 192.168.100.100; ip link set control0 master lab
		machine outsider 192.168.7.2; ip addr add 192.168.7.1/24 dev outsider
		echo 1 >/proc/sys/net/ipv4/ip_forward`)
	serve := func(args ...string) (stop func()) {
		process := start(t, append([]string{"upikit", "serve"}, args...)...)
		eventually(t, "the services", func() bool { return httpStatus(t, inMachine("control0"), "http://"+services+":81/") != "000" })
		return func() {
			_ = process.Process.Signal(syscall.SIGTERM)
			if err := process.Wait(); err != nil {
				t.Errorf("serve exited with %v", err)
			}
		}
	}

	stop := serve()
	if got := httpStatus(t, inMachine("control0"), "http://"+services+":81/master.ign"); got != "503" {
		t.Errorf("a file that is not ready returned %s, want 503", got)
	}
	stop()

	run(t, "upikit", "render", "--out", "out")
	checkIgnition(t, "out", 9)
	stop = serve("--ignition-dir", "out")
	t.Run("dig", checkZone)
	t.Run("curl", checkFiles)
	stop()
	eventually(t, "the kernel to delete the services' link", func() bool { return !strings.Contains(run(t, "ip", "-o", "link"), "upk") })
	checkNothingLeft(t)
}

func checkZone(t *testing.T) {
	for _, query := range []struct {
		from, question string
		want           []string
	}{
		{"control0", "api.openshift.local", []string{"NOERROR", services}},
		{"control0", "API-Int.OpenShift.LOCAL +tcp", []string{"NOERROR", "ANSWER: 1"}},
		{"control0", "a.b.apps.openshift.local", []string{"NOERROR", "ANSWER: 1"}},
		{"control0", "compute1.openshift.local", []string{"192.168.100.201"}},
		{"control0", "-x 192.168.100.101", []string{"control1.openshift.local."}},
		{"control0", "api.openshift.local AAAA", []string{"NOERROR", "ANSWER: 0", "SOA"}},
		{"control0", "apps.openshift.local", []string{"NOERROR", "ANSWER: 0", "SOA"}},
		{"control0", "quay.io.openshift.local", []string{"NXDOMAIN"}},
		{"control0", "releases.rig.test", []string{"127.0.0.80"}},
		{"control0", "releases.rig.test +tcp", []string{"127.0.0.80"}},
		{"outsider", "api.openshift.local", []string{"NOERROR", "ANSWER: 1"}},
		{"outsider", "releases.rig.test", []string{"REFUSED"}},
	} {
		contains(t, run(t, inMachine(query.from, append([]string{"dig", "@" + services}, strings.Fields(query.question)...)...)...), query.want...)
	}
}

func checkFiles(t *testing.T) {
	const site = "http://" + services + ":81"
	for _, request := range []struct {
		from, path, want string
		flags            []string
	}{
		{"bootstrap", "/bootstrap.ign", "200", nil},
		{"control0", "/bootstrap.ign", "403", nil},
		{"control0", "/bootstrap.ign", "200", []string{"--head"}},
		{"control0", "/master.ign", "206", []string{"--range", "0-9"}},
		{"control0", "/master.ign", "405", []string{"--request", "PUT"}},
		{"control0", "/nodes/control0.ign", "200", nil},
		{"control0", "/", "404", nil},
		{"control0", "/auth/kubeconfig", "404", nil},
		{"control0", "/nodes/../auth/kubeconfig", "404", []string{"--path-as-is"}},
	} {
		if got := httpStatus(t, inMachine(request.from), slices.Concat(request.flags, []string{site + request.path})...); got != request.want {
			t.Errorf("%s %s from %s returned %s, want %s", request.flags, request.path, request.from, got, request.want)
		}
	}
	contains(t, run(t, inMachine("control0", "curl", "-si", site+"/worker.ign")...), "application/vnd.coreos.ignition+json", run(t, "cat", "out/worker.ign"))
}
