package diagnose

import "github.com/upikit/upikit/report"

const (
	rebuildRemedy = "`upikit rebuild` begins a new install, with the downloads kept."
	consoleRemedy = "`upikit logs {node}` shows what it has printed."
)

// faults words everything that can be found, by id. Ids are a promise to scripts.
func faults() map[string]fault {
	const bad, odd, note = report.SeverityError, report.SeverityWarning, report.SeverityInfo
	all := map[string]fault{}
	for _, f := range []fault{
		// The machines
		{id: "vm-paused", severity: bad, message: "the VM is paused",
			remedy: "`{virsh} resume {it}` lets it go on, as does running `upikit up` again."},
		{id: "pool-full", severity: bad, message: "the VM was paused by an error of its disk, so the storage pool is most likely full",
			remedy: "Free space in the pool (`{virsh} pool-list --details` shows how much is left), then run `{virsh} resume {it}`."},
		{id: "vm-off", severity: bad, message: "the VM is not running",
			remedy: "`{virsh} start {it}` starts it, as does running `upikit up` again."},
		{id: "vm-missing", severity: bad, message: "the VM has been deleted",
			remedy: "Run `upikit up` again, which makes it anew if it can."},
		{id: "bootstrap-lost", severity: bad, fatal: true, message: "the bootstrap node stopped before it had finished, and from 4.19 it cannot resume",
			remedy: rebuildRemedy},
		{id: "libvirt-down", severity: odd, message: "libvirt does not answer, so the VMs cannot be seen; those that run are not harmed",
			remedy: "`upikit doctor` says how to start it."},
		{id: "libvirt-denied", severity: note, message: "libvirt refused this user (by polkit, or by its socket's permissions), so the VMs could not be checked",
			remedy: "Run upikit with sudo, or add the user to the group libvirt on the hypervisor and log in again."},
		{id: "config-unreadable", severity: bad, message: "QEMU may not read the node's Ignition file",
			remedy: "Hand it over with <sysinfo type='fwcfg'>, so that libvirt labels it, and let QEMU's user enter every directory above it (`namei -l FILE` shows them)."},
		{id: "cpu-level", severity: bad, fatal: true, hides: []string{"kernel-panic", "emergency-mode"}, message: "the VM's CPU lacks instructions that this release needs",
			remedy: "Pass the host's CPU through, on every level if the host is itself a VM. `upikit doctor` shows its level; an older CPU needs an older release."},
		{id: "kernel-panic", severity: bad, message: "the kernel has panicked", remedy: consoleRemedy + " Then reset the VM."},
		{id: "low-memory", severity: bad, message: "the node has run out of memory",
			remedy: "Give it more: OKD asks for 16 GiB on bootstrap and control-plane nodes, and 8 GiB on workers."},
		{id: "disk-full", severity: bad, message: "the node's own disk is full", remedy: "Give it a larger one: OKD asks for 100 GB."},
		{id: "slow-disk", severity: odd, message: "etcd keeps waiting for the disk",
			remedy: "Put the VMs on an SSD that nothing else keeps busy. `upikit doctor` measures sync latency, which etcd wants under 10 ms."},

		// The network
		{id: "services-down", severity: bad, hides: []string{"port-blocked", "dns-blocked", "dns-failing", "dns-local", "api-down", "pull-failing", "config-wait"},
			message: "the cluster's services are not running, so the nodes have no DNS, configs or API", remedy: "`upikit up` starts them."},
		{id: "unplugged", severity: bad, hides: []string{"port-blocked", "dns-blocked", "dns-failing", "no-resolver", "no-address", "no-contact", "node-not-ready", "config-wait"},
			message: "the VM is cut off from the cluster's bridge, as happens when its network is restarted", remedy: "`sudo ip link set {it} up` plugs it in again."},
		{id: "no-address", severity: bad, hides: []string{"no-resolver"}, message: "the node has got no address",
			remedy: consoleRemedy + " If nothing, the VM does not boot, and `upikit doctor` tests KVM. Otherwise let DHCP (UDP 67) reach the host from the bridge."},
		{id: "port-blocked", severity: bad, hides: []string{"no-contact"}, message: "its connections to port {it} do not get through; a firewall is the likely cause",
			remedy: "Allow TCP port {it} from the nodes' subnet. Look at firewalld's libvirt zone, at ufw, and at the FORWARD chain (`sudo iptables -S FORWARD`), which Docker applies to bridges too."},
		{id: "no-contact", severity: bad, message: "the node has an address but has never asked for its config; a firewall on the bridge is the likely cause",
			remedy: "Allow port 53, and TCP 81, 6443 and 22623, within the cluster's subnet (`sudo iptables -S FORWARD`). " + consoleRemedy},

		// Names
		{id: "no-resolver", severity: bad, hides: []string{"dns-blocked", "dns-failing"}, message: "the node has no DNS server, and asks itself",
			remedy: "Name one in its DHCP lease, or with nameserver= among its kernel arguments. A file that Ignition writes comes too late for Ignition's own fetches."},
		{id: "dns-blocked", severity: bad, hides: []string{"pull-failing", "no-contact"}, message: "its DNS queries do not reach the server",
			remedy: "See that the server runs, and allow UDP and TCP port 53 from the nodes' subnet (`sudo iptables -S FORWARD`)."},
		{id: "dns-failing", severity: bad, hides: []string{"pull-failing"}, message: "its DNS server does not resolve a name that it needs",
			remedy: "The server must know api, api-int and *.apps under the cluster's domain, and forward other names."},
		{id: "dns-local", severity: bad, hides: []string{"dns-failing"}, message: "a name under .local does not resolve; systemd-resolved keeps that ending for mDNS",
			remedy: "Send the cluster's domain as a search domain, or install with another baseDomain, such as lab.internal."},
		{id: "dns-wildcard", severity: bad, hides: []string{"pull-failing"}, message: "an outside name leads to the cluster's own routers: a wildcard record catches a search domain",
			remedy: "Keep the wildcard to *.apps.<cluster domain>, and take any domain that has one out of the nodes' search list. `upikit doctor` tests the upstream DNS for one."},
		{id: "upstream-dns", severity: bad, hides: []string{"dns-failing", "pull-failing"}, message: "the upstream DNS does not answer, so the nodes can find no registry",
			remedy: "Mend the host's resolver (`getent hosts quay.io` tries it), or set network.upstreamDNS in lab.yaml and run `upikit up` again. The nodes keep trying."},
		{id: "host-resolver", severity: bad, message: "the host asks a DNS server of its own that does not run, as when a tool has replaced its resolver and gone",
			remedy: "Restore /etc/resolv.conf, usually by restarting NetworkManager or linking it to /run/systemd/resolve/stub-resolv.conf. upikit never rewrites it."},
		{id: "no-hostname", severity: bad, message: "a node has no name of its own, and calls itself localhost",
			remedy: "Give it one by /etc/hostname, DHCP or a PTR record, and install it again. Do not approve its certificate requests."},

		// The live system
		{id: "install-refused", severity: bad, fatal: true, hides: []string{"install-failed", "emergency-mode"}, message: "coreos-installer refused the node's config, which is not the one that its hash pins",
			remedy: "Something changed the file on the web server or on its way, or the hash is wrong or missing. `upikit up` publishes the right file and installs the node again."},
		{id: "install-failed", severity: bad, fatal: true, hides: []string{"emergency-mode"}, message: "coreos-installer has failed",
			remedy: consoleRemedy + " Once the cause is mended, `upikit up` installs the node again."},

		// Ignition
		{id: "config-wait", severity: note, expected: true, message: "waiting for the machine config server, which is expected until the bootstrap node has pulled the release",
			remedy: "Nothing needs doing here. If it goes on for half an hour, the cause is on the bootstrap node."},
		{id: "worker-wait", severity: note, expected: true, message: "a worker is refused its config, which is expected until the control plane runs its own config server",
			remedy: "Nothing needs doing; it keeps asking."},
		{id: "no-config-server", severity: odd, hides: []string{"config-wait", "worker-wait"}, message: "the machine config server has not given this node its config for a long time",
			remedy: "Read the bootstrap node's journal (`journalctl -b -u release-image -u bootkube`), and see that port 22623 is balanced to it and to the control plane."},
		{id: "wrong-ca", severity: bad, message: "the server on port 22623 is not of the install that made this node's config",
			remedy: "See that api-int leads to this cluster, and make every node's config in one run, in an empty directory. " + rebuildRemedy},
		{id: "ignition-failed", severity: bad, fatal: true, hides: []string{"emergency-mode", "config-wait", "worker-wait", "port-blocked"}, message: "Ignition has given up, and the node will not boot",
			remedy: "Mend what the evidence names. If that was a fetch, power the VM off and run `upikit up` again. If it was the config itself, " + rebuildRemedy},
		{id: "emergency-mode", severity: bad, fatal: true, message: "the node has stopped in emergency mode", remedy: consoleRemedy + " Once the cause is mended, " + rebuildRemedy},

		// Images
		{id: "pull-secret", severity: bad, hides: []string{"pull-failing"}, message: "an auth value in the pull secret is not base64",
			remedy: "Each is the base64 of user:password; `upikit validate` checks them. Then " + rebuildRemedy},
		{id: "pull-denied", severity: bad, hides: []string{"pull-failing"}, message: "the registry does not accept the pull secret",
			remedy: "Put a current one in install-config.yaml. Then " + rebuildRemedy},
		{id: "release-gone", severity: bad, hides: []string{"pull-failing"}, message: "the registry no longer has an image of this release",
			remedy: "Choose another release, or complete the mirror. Then " + rebuildRemedy},
		{id: "pull-failing", severity: odd, message: "the release cannot be pulled",
			remedy: "The node keeps trying. `upikit doctor` tests the way out: the registry, Docker's FORWARD policy and a VPN's MTU."},
		{id: "image-mismatch", severity: bad, hides: []string{"node-image-pull", "emergency-mode"}, message: "the boot image does not match the release",
			remedy: "Boot the image that `openshift-install coreos print-stream-json` names, as upikit does when lab.yaml sets no image. Then " + rebuildRemedy},
		{id: "node-image-pull", severity: bad, fatal: true, message: "node-image-pull.service has failed and is not tried again; from 4.19 it fails whenever the bootstrap node has been restarted",
			remedy: rebuildRemedy},
		{id: "bootkube-restarts", severity: odd, message: "bootkube fails again and again",
			remedy: "`journalctl -b -u bootkube` on the bootstrap node shows each failure. A faulty extra manifest is a common cause."},

		// Certificates and time
		{id: "clock-behind", severity: bad, message: "the clock is behind, so certificates are not valid yet",
			remedy: "Set the host's clock right (`timedatectl`), give the VM <clock offset='utc'/>, and power it off and on."},
		{id: "clock-ahead", severity: bad, hides: []string{"certificates-expired"}, message: "the clock is ahead, so certificates run out early",
			remedy: "Set the host's clock right (`timedatectl`), give the VM <clock offset='utc'/>, and power it off and on."},
		{id: "certificates-expired", severity: bad, message: "certificates have expired: the configs were over 24 hours old, or were made in a directory used before",
			remedy: "Make them again in an empty directory. " + rebuildRemedy},
		{id: "csr-pending", severity: odd, hides: []string{"node-not-ready", "stalled"}, message: "nobody approves the node's certificate request",
			remedy: "`upikit csr approve` approves those that fit the plan. A node makes two, one after the other, and again after days switched off."},
		{id: "csr-refused", severity: odd, message: "the certificate request {it} fits no planned node, and stays pending",
			remedy: "If it is genuine, `upikit oc -- adm certificate approve {it}` approves it."},
		{id: "serving-certificate", severity: odd, hides: []string{"node-not-ready"}, message: "a kubelet has no serving certificate, so `oc logs` and `oc exec` fail",
			remedy: "Its second certificate request is pending. `upikit csr approve` approves it."},

		// The cluster
		{id: "stalled", severity: odd, message: "the node has been {it} for longer than usual, with no known cause", remedy: consoleRemedy},
		{id: "api-down", severity: odd, message: "the API does not answer",
			remedy: "It does restart, for minutes on a single node. Otherwise `upikit ssh {control} -- sudo crictl ps -a` shows the containers of a control-plane node."},
		{id: "node-not-ready", severity: odd, message: "the node has joined, but is not Ready and reachable",
			remedy: "`upikit logs {node} --unit kubelet --unit crio` shows what its kubelet and container runtime say."},
		{id: "operator-degraded", severity: note, message: "the operator {it} is degraded, which often passes within minutes",
			remedy: "Nothing needs doing yet."},
		{id: "operator-stuck", severity: odd, message: "the operator {it} has been degraded or unavailable for a long time",
			remedy: "`upikit oc -- describe clusteroperator {it}` says more."},
		{id: "no-router", severity: odd, message: "the console and authentication cannot come up, because *.apps reaches no router",
			remedy: "Ports 80 and 443 must lead to every node that may run one, the control plane too. `upikit oc -- get pods -n openshift-ingress -o wide` shows where they run, or that they wait for a node."},
	} {
		all[f.id] = f
	}
	return all
}
