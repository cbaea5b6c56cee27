package e2e

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// threeHosts makes the rig one of three hypervisors on a LAN, and also the router of that LAN.
func threeHosts(t *testing.T) {
	shell(t, `ip link add name lan up type bridge; ip address add 192.168.7.1/24 dev lan
		add-host b 192.168.7.2/24 </dev/null &>b.log || { cat b.log; exit 1; }
		add-host c 192.168.7.3/24 </dev/null &>c.log || { cat c.log; exit 1; }
		cat >>lab.yaml <<END
storage: false
registry: false
network: {bridge: lan, subnet: 192.168.7.0/24, gateway: 192.168.7.1, services: 192.168.7.50}
hosts:
- {name: a, uri: "qemu:///system"}
- {name: b, uri: "qemu+ssh://root@192.168.7.2/system"}
- {name: c, uri: "qemu+ssh://root@192.168.7.3/system"}
END`)
}

func volumesOn(t *testing.T, host string) string {
	t.Helper()
	return shell(t, `cd "$UPIKIT_RIG_DIR/hosts/`+host+`"; find var/lib/libvirt/images etc/libvirt/qemu -maxdepth 1 -type f`)
}

// checkUnreachableHost destroys a cluster that has machines on every host, while one host is unreachable.
func checkUnreachableHost(t *testing.T) {
	run(t, "ip", "link", "set", "dev", "c", "down")
	contains(t, run(t, "upikit", "status"), "host c: ")
	contains(t, expect(t, 4, "upikit", "destroy", "--yes").stderr, "host c: ", "upikit still tracks everything on that host")
	if left := shell(t, "virsh list --all --name; ls /var/lib/libvirt/images") + volumesOn(t, "b"); left != "" || volumesOn(t, "c") == "" {
		t.Errorf("a and b still have %q, and c has %q", left, volumesOn(t, "c"))
	}
	shell(t, "ip link set dev c up; ip neighbour flush dev lan")
	eventually(t, "host c to be reachable again", func() bool { return try(t, "upikit", "destroy", "--yes").status == 0 })
	if left := volumesOn(t, "c") + shell(t, "pgrep -a qemu --runstates R,S || true; find /var/lib/upikit -mindepth 2"); left != "" {
		t.Errorf("destroy left:\n%s", left)
	}
}

// TestHosts goes only as far as starting the control plane's live systems.
func TestHosts(t *testing.T) {
	t.Parallel()
	if !inRig(t) {
		return
	}
	threeHosts(t)
	t.Log("a changed host key is refused")
	shell(t, `cp ~/.ssh/known_hosts right; grep -v '^192.168.7.3 ' right >~/.ssh/known_hosts; sed -n 's/^192.168.7.2 /192.168.7.3 /p' right >>~/.ssh/known_hosts`)
	contains(t, expect(t, 4, "upikit", "up").stderr, "host c: the SSH host key has changed", "ssh-keygen -R")
	shell(t, "cp right ~/.ssh/known_hosts; ip -n b address add 192.168.7.101/24 dev lan")
	contains(t, expect(t, 4, "upikit", "doctor").stdout, "192.168.7.101 is planned for control1 but is already in use by", "nodes.control1.address")
	shell(t, "ip -n b address delete 192.168.7.101/24 dev lan")

	t.Log("an SSH agent works instead of a key file")
	plan := decode[report.Preview](t, shell(t, `mv ~/.ssh/id_ed25519 key; ssh-agent sh -c 'ssh-add -q key; upikit plan -o json'; mv key ~/.ssh/id_ed25519`))
	hosts := map[string]bool{}
	for _, node := range plan.WithRole(report.RoleMaster) {
		hosts[node.Host] = true
	}
	if len(hosts) != 3 || len(plan.Unobserved) > 0 {
		t.Errorf("the control plane is on %v, and plan could not see %q", hosts, plan.Unobserved)
	}

	installing := start(t, "upikit", "up")
	eventually(t, "four machines", func() bool { return strings.TrimSpace(try(t, "pgrep", "-cf", "guest=openshift-").stdout) == "4" })
	_ = installing.Process.Kill()
	checkUnreachableHost(t)
}

// TestFullHosts runs one 3+2 cluster on three hypervisors.
func TestFullHosts(t *testing.T) {
	if !inRig(t) {
		return
	}
	threeHosts(t)
	_, events := up(t)
	checkNoProblems(t, events)
	checkReady(t, fiveNodes...)
	oc(t, "create configmap precious")
	run(t, "upikit", "stop")
	if running := try(t, "pgrep", "-a", "qemu", "--runstates", "R,S").stdout; running != "" {
		t.Errorf("still running:\n%s", running)
	}
	run(t, "upikit", "snapshot", "create", "clean")
	run(t, "upikit", "start", "--timeout", "10m")
	oc(t, "delete configmap precious")
	run(t, "upikit", "snapshot", "restore", "clean", "--yes", "--timeout", "10m")
	checkReady(t, fiveNodes...)
	oc(t, "get configmap precious")
	contains(t, volumesOn(t, "b")+volumesOn(t, "c"), "layer2.qcow2")
	checkUnreachableHost(t)
}
