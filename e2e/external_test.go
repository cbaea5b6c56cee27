package e2e

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// TestAllExternal runs upikit with only external machines, on a host without libvirt.
func TestAllExternal(t *testing.T) {
	t.Parallel()
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	shell(t, `stop-libvirtd
		ip netns add bootstrap; ip link add lan type veth peer name eth0 netns bootstrap
		ip addr add 192.168.7.5/24 dev lan; ip link set lan up
		ip -n bootstrap addr add 192.168.7.10/24 dev eth0; ip -n bootstrap link set eth0 up
		sed -i '/^nodes:/,$d' lab.yaml
		echo 'nodes: {bootstrap: {external: true}, control0: {external: true, interface: eno1, device: /dev/nvme0n1}}' >>lab.yaml`)
	contains(t, expect(t, 3, "upikit", "up").stderr, "network.subnet")
	edit(t, "lab.yaml", "nodes:", "network: {subnet: 192.168.7.0/24, gateway: 192.168.7.254}\nnodes:")
	contains(t, expect(t, 3, "upikit", "up").stderr, "network: {services: 192.168.7.5}")

	t.Run("the services bind the host's address", func(t *testing.T) {
		edit(t, "lab.yaml", "gateway:", "services: 192.168.7.5, gateway:")
		defer edit(t, "lab.yaml", "services: 192.168.7.5, ", "")
		checkServedOutside(t, "192.168.7.5")
	})
	t.Run("the services join the host's bridge", func(t *testing.T) {
		shell(t, `ip addr flush dev lan; ip link add br0 type bridge; ip link set lan master br0; ip addr add 192.168.7.5/24 dev br0; ip link set br0 up`)
		checkServedOutside(t, "192.168.7.99")
	})
}

func checkServedOutside(t *testing.T, address string) {
	output := run(t, "upikit", "plan")
	for _, file := range []string{"first.log", "second.log"} {
		shell(t, "rm -f "+file)
		waiting, log := upInBackground(t, file)
		await(t, waiting, log, "the wait for bootstrap", func() bool { return strings.Contains(log(), "wait-bootstrap") })
		contains(t, log(), "Install bootstrap manually", "connection.interface-name eno1", "ipv4.gateway 192.168.7.254", "install /dev/nvme0n1", "chain http://"+address+":81/ipxe/control0.ipxe")
		_ = waiting.Process.Kill()
		_ = waiting.Wait()
		output += log()
	}
	fetch := func(args ...string) string {
		return run(t, inMachine("bootstrap", append([]string{"curl", "-fsS"}, args...)...)...)
	}
	site := "http://" + address + ":81/"
	contains(t, fetch(site+"ipxe/bootstrap.ipxe"), "#!ipxe", "ip=192.168.7.10::192.168.7.254:255.255.255.0:", "ignition.config.url="+site+"live/bootstrap.ign")
	contains(t, fetch("--range", "0-5", site+"boot/rootfs.img"), "070701")
	contains(t, output, "--ignition-hash sha256-"+shell(t, "ip netns exec bootstrap curl -fsS "+site+"nodes/bootstrap.ign | sha256sum | cut -c -64"))
	status := decode[report.Status](t, run(t, "upikit", "status", "-o", "json"))
	if status.Nodes[0].Stage != report.StageInstalling || status.Nodes[1].Stage != report.StagePlanned {
		t.Errorf("the nodes are %+v", status.Nodes)
	}
	why := run(t, "upikit", "why")
	contains(t, why, "No known cause", "control0 is an external node")
	run(t, "upikit", "doctor")
	output += why + run(t, "upikit", "status")
	output += run(t, "upikit", "destroy", "--yes")
	if strings.Contains(output, "libvirt") {
		t.Errorf("libvirt is mentioned in:\n%s", output)
	}
	if left := shell(t, `{ pgrep -a '^(upikit|libvirtd)' --runstates D,R,S,T; grep upikit /etc/hosts; find /var/lib/upikit -mindepth 2; } || true`); left != "" {
		t.Errorf("destroy left:\n%s", left)
	}
}
