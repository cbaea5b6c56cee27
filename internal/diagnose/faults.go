package diagnose

import "github.com/upikit/upikit/report"

const (
	rebuildRemedy     = "Run `upikit rebuild` to start a new install (downloads are kept)."
	thenRebuildRemedy = "Then run `upikit rebuild` to start a new install (downloads are kept)."
	consoleRemedy     = "Run `upikit logs {node}` to see the node's console output."
	clockRemedy       = "Correct the host's clock (check it with `timedatectl`), set <clock offset='utc'/> on the VM, and power the VM off and on."
)

// faults returns every known fault by id. Scripts depend on the ids, so they must not change.
func faults() map[string]fault {
	all := map[string]fault{}
	for _, f := range []fault{
		// VMs
		{
			id:       "vm-paused",
			severity: report.SeverityError,
			message:  "the VM is paused",
			resolved: "the VM is no longer paused",
			remedy:   "Run `upikit {start}`, or resume only this VM with `{virsh} resume {subject}`.",
		},
		{
			id:       "pool-full",
			severity: report.SeverityError,
			message:  "the VM was paused after a disk I/O error; the storage pool is probably full",
			resolved: "the VM is no longer paused by a disk error",
			remedy:   "Free some space in the storage pool (check it with `{virsh} pool-list --details`), then run `{virsh} resume {subject}`.",
		},
		{
			id:       "vm-off",
			severity: report.SeverityError,
			message:  "the VM is not running",
			resolved: "the VM is no longer shut off",
			remedy:   "Run `upikit {start}`, or start only this VM with `{virsh} start {subject}`.",
		},
		{
			id:       "vm-missing",
			severity: report.SeverityError,
			message:  "the VM has been deleted",
			resolved: "the VM exists again",
			remedy:   "Run `upikit {start}` to recreate the VM, if that is still possible.",
		},
		{
			id:       "bootstrap-lost",
			severity: report.SeverityError,
			fatal:    true,
			message:  "the bootstrap node stopped before it finished; in 4.19 and later, bootstrap cannot resume after a restart",
			resolved: "the bootstrap node is running again or is no longer needed",
			remedy:   rebuildRemedy,
		},
		{
			id:       "libvirt-down",
			severity: report.SeverityWarning,
			message:  "libvirt is not responding, so upikit cannot check the VMs; running VMs are not affected",
			resolved: "libvirt is responding again",
			remedy:   "Run `upikit doctor` to see how to start libvirt.",
		},
		{
			id:       "libvirt-denied",
			severity: report.SeverityInfo,
			message:  "libvirt denied access to this user (polkit or socket permissions), so upikit could not check the VMs",
			resolved: "libvirt no longer denies access to this user",
			remedy:   "Run upikit with sudo, or add the user to the libvirt group on the hypervisor and log in again.",
		},
		{
			id:       "config-unreadable",
			severity: report.SeverityError,
			message:  "QEMU does not have permission to read the node's Ignition file",
			resolved: "QEMU no longer reports a permission error for the Ignition file",
			remedy: "Pass the file with <sysinfo type='fwcfg'> so that libvirt labels it. " +
				"Give the QEMU user access to every directory above it (check with `namei -l FILE`).",
		},
		{
			id:       "cpu-level",
			severity: report.SeverityError,
			fatal:    true,
			hides:    []string{"kernel-panic", "emergency-mode"},
			message:  "the VM's CPU is missing instructions that this release requires",
			resolved: "the node no longer reports missing CPU instructions",
			remedy: "Pass the host's CPU through to the VM. If the host is itself a VM, do this at every level. " +
				"Run `upikit doctor` to see the CPU's x86-64 level. An older CPU requires an older release.",
		},
		{
			id:       "kernel-panic",
			severity: report.SeverityError,
			message:  "the kernel has panicked",
			resolved: "the node no longer shows a kernel panic",
			remedy:   consoleRemedy + " Then reset the VM.",
		},
		{
			id:       "low-memory",
			severity: report.SeverityError,
			message:  "the node has run out of memory",
			resolved: "the node no longer reports that it is out of memory",
			remedy:   "Increase the node's memory. OKD requires 16 GiB on bootstrap and control plane nodes, and 8 GiB on workers.",
		},
		{
			id:       "disk-full",
			severity: report.SeverityError,
			message:  "the node's disk is full",
			resolved: "the node no longer reports a full disk",
			remedy:   "Increase the node's disk size. OKD requires 100 GB.",
		},
		{
			id:       "slow-disk",
			severity: report.SeverityWarning,
			message:  "the disk is too slow for etcd",
			resolved: "etcd no longer reports a slow disk",
			remedy:   "Put the VMs on an SSD that has no other heavy load. Run `upikit doctor` to measure the sync latency; etcd requires less than 10 ms.",
		},

		// Network
		{
			id:       "services-down",
			severity: report.SeverityError,
			hides:    []string{"port-blocked", "dns-blocked", "dns-failing", "dns-local", "api-down", "pull-failing", "config-wait"},
			message:  "the cluster's services are not running, so the nodes cannot reach DNS, their configs or the API",
			resolved: "the cluster's services are running again",
			remedy:   "Run `upikit {start}` to start them.",
		},
		{
			id:       "unplugged",
			severity: report.SeverityError,
			hides:    []string{"port-blocked", "dns-blocked", "dns-failing", "no-resolver", "no-address", "no-contact", "node-not-ready", "config-wait"},
			message:  "the VM is disconnected from the cluster's bridge; this happens when the libvirt network is restarted",
			resolved: "the VM is no longer disconnected from the cluster's bridge",
			remedy:   "Run `sudo ip link set {subject} up` to reconnect it.",
		},
		{
			id:       "no-address",
			severity: report.SeverityError,
			hides:    []string{"no-resolver"},
			message:  "the node has not received an IP address",
			resolved: "the node is no longer waiting for an IP address",
			remedy: consoleRemedy + " If there is no output, the VM is not booting; run `upikit doctor` to test KVM. " +
				"Otherwise, allow DHCP (UDP port 67) from the bridge to the host.",
		},
		{
			id:       "port-blocked",
			severity: report.SeverityError,
			hides:    []string{"no-contact"},
			message:  "the node cannot connect to port {subject}; a firewall is probably blocking it",
			resolved: "connections to port {subject} are no longer blocked",
			remedy: "Allow TCP port {subject} from the nodes' subnet. Check firewalld's libvirt zone, ufw, " +
				"and the FORWARD chain (`sudo iptables -S FORWARD`), which Docker also applies to bridges.",
		},
		{
			id:       "no-contact",
			severity: report.SeverityError,
			message:  "the node has an IP address but has never requested its config; a firewall on the bridge is probably blocking it",
			resolved: "the node is no longer blocked from requesting its config",
			remedy:   "Allow port 53 and TCP ports 81, 6443 and 22623 within the cluster's subnet (check with `sudo iptables -S FORWARD`). " + consoleRemedy,
		},

		// DNS and hostnames
		{
			id:       "no-resolver",
			severity: report.SeverityError,
			hides:    []string{"dns-blocked", "dns-failing"},
			message:  "the node has no DNS server configured, so it sends its queries to localhost",
			resolved: "the node no longer sends its DNS queries to localhost",
			remedy: "Set a DNS server in the node's DHCP lease, or with the nameserver= kernel argument. " +
				"A file in the Ignition config does not help, because Ignition needs DNS before it writes any files.",
		},
		{
			id:       "dns-blocked",
			severity: report.SeverityError,
			hides:    []string{"pull-failing", "no-contact"},
			message:  "the node's DNS queries do not reach the DNS server",
			resolved: "the node's DNS queries are no longer blocked",
			remedy:   "Check that the DNS server is running, and allow UDP and TCP port 53 from the nodes' subnet (check with `sudo iptables -S FORWARD`).",
		},
		{
			id:       "dns-failing",
			severity: report.SeverityError,
			hides:    []string{"pull-failing"},
			message:  "the DNS server cannot resolve a name that the node needs",
			resolved: "the node's DNS lookups are no longer failing",
			remedy:   "Make sure that the DNS server has records for api, api-int and *.apps in the cluster's domain, and that it forwards other names.",
		},
		{
			id:       "dns-local",
			severity: report.SeverityError,
			hides:    []string{"dns-failing"},
			message:  "a name that ends in .local does not resolve, because systemd-resolved reserves .local for mDNS",
			resolved: "lookups of .local names are no longer failing",
			remedy:   "Set the cluster's domain as a search domain on the nodes, or install with another baseDomain, such as lab.internal.",
		},
		{
			id:       "dns-wildcard",
			severity: report.SeverityError,
			hides:    []string{"pull-failing"},
			message:  "an external name resolves to the cluster's own routers, because a search domain has a wildcard DNS record",
			resolved: "external names no longer resolve to the cluster's routers",
			remedy: "Use a wildcard record only for *.apps.<cluster domain>, and remove any domain with a wildcard record from the nodes' search list. " +
				"Run `upikit doctor` to check the upstream DNS for wildcard records.",
		},
		{
			id:       "upstream-dns",
			severity: report.SeverityError,
			hides:    []string{"dns-failing", "pull-failing"},
			message:  "the upstream DNS server is not responding, so the nodes cannot look up any registry",
			resolved: "queries to the upstream DNS server are no longer failing",
			remedy: "Fix the host's resolver (test it with `getent hosts quay.io`), or set network.upstreamDNS in lab.yaml and run `upikit up` again. " +
				"The nodes keep retrying.",
		},
		{
			id:       "host-resolver",
			severity: report.SeverityError,
			message:  "the host uses a DNS server on localhost that is not running; another tool may have changed the host's resolver",
			resolved: "the host's DNS lookups are no longer failing",
			remedy: "Restore /etc/resolv.conf, usually by restarting NetworkManager or by linking the file to /run/systemd/resolve/stub-resolv.conf. " +
				"upikit never changes this file.",
		},
		{
			id:       "no-hostname",
			severity: report.SeverityError,
			message:  "a node has no hostname and is using localhost",
			resolved: "the name localhost is no longer in use by a node",
			remedy:   "Set the hostname with /etc/hostname, DHCP or a PTR record, and reinstall the node. Do not approve its certificate requests.",
		},

		// The live system
		{
			id:       "install-refused",
			severity: report.SeverityError,
			fatal:    true,
			hides:    []string{"install-failed", "emergency-mode"},
			message:  "coreos-installer rejected the node's Ignition config, because it does not match the expected hash",
			resolved: "coreos-installer no longer rejects the node's Ignition config",
			remedy: "The file was changed on the web server or in transit, or the hash is wrong or missing. " +
				"Run `upikit up` to publish the correct file and reinstall the node.",
		},
		{
			id:       "install-failed",
			severity: report.SeverityError,
			fatal:    true,
			hides:    []string{"emergency-mode"},
			message:  "coreos-installer has failed",
			resolved: "coreos-installer no longer reports a failure",
			remedy:   consoleRemedy + " Fix the cause, then run `upikit up` to reinstall the node.",
		},

		// Ignition
		{
			id:       "config-wait",
			severity: report.SeverityInfo,
			expected: true,
			message:  "waiting for the rest of its configuration from the bootstrap node, which is still starting; this is expected",
			resolved: "the node is no longer waiting for the rest of its configuration",
			remedy:   "No action is needed. If this lasts for 30 minutes, look for the cause on the bootstrap node.",
		},
		{
			id:       "worker-wait",
			severity: report.SeverityInfo,
			expected: true,
			message:  "a worker cannot get its config yet; this is expected until the control plane runs its own machine config server",
			resolved: "the worker is no longer waiting for its config",
			remedy:   "No action is needed. The worker keeps retrying.",
		},
		{
			id:       "no-config-server",
			severity: report.SeverityWarning,
			hides:    []string{"config-wait", "worker-wait"},
			message:  "the node has been waiting a long time for its config from the machine config server",
			resolved: "the node is no longer waiting for its config",
			remedy: "Read the bootstrap node's journal (`journalctl -b -u release-image -u bootkube`). " +
				"Check that the load balancer forwards port 22623 to the bootstrap node and the control plane.",
		},
		{
			id:       "wrong-ca",
			severity: report.SeverityError,
			message:  "the node does not trust the server on port 22623, because the server and the node's config come from different installs",
			resolved: "the node no longer rejects the certificate of the server on port 22623",
			remedy:   "Check that api-int resolves to this cluster, and create all Ignition configs in one run, in an empty directory. " + rebuildRemedy,
		},
		{
			id:       "ignition-failed",
			severity: report.SeverityError,
			fatal:    true,
			hides:    []string{"emergency-mode", "config-wait", "worker-wait", "port-blocked"},
			message:  "Ignition has failed, so the node cannot boot",
			resolved: "Ignition no longer reports a failure",
			remedy: "Fix the error shown in the evidence. If a download failed, power off the VM and run `upikit up` again. " +
				"If the config itself is wrong, run `upikit rebuild` to start a new install (downloads are kept).",
		},
		{
			id:       "emergency-mode",
			severity: report.SeverityError,
			fatal:    true,
			message:  "the node has stopped in emergency mode",
			resolved: "the node is no longer in emergency mode",
			remedy:   consoleRemedy + " Fix the cause. " + thenRebuildRemedy,
		},

		// Images
		{
			id:       "pull-secret",
			severity: report.SeverityError,
			hides:    []string{"pull-failing"},
			message:  "an auth value in the pull secret is not valid base64",
			resolved: "the node no longer reports an invalid pull secret",
			remedy:   "Set each auth value to the base64 encoding of user:password, and check the result with `upikit validate`. " + thenRebuildRemedy,
		},
		{
			id:       "pull-denied",
			severity: report.SeverityError,
			hides:    []string{"pull-failing"},
			message:  "the registry rejected the pull secret",
			resolved: "the registry no longer rejects the pull secret",
			remedy:   "Put a valid pull secret in install-config.yaml. " + thenRebuildRemedy,
		},
		{
			id:       "release-gone",
			severity: report.SeverityError,
			hides:    []string{"pull-failing"},
			message:  "an image of this release is missing from the registry",
			resolved: "the node no longer reports a missing release image",
			remedy:   "Choose another release, or add the missing images to the mirror. " + thenRebuildRemedy,
		},
		{
			id:       "pull-failing",
			severity: report.SeverityWarning,
			message:  "the node cannot pull the release image",
			resolved: "pulls of the release image are no longer failing",
			remedy:   "The node keeps retrying. Run `upikit doctor` to check the registry, Docker's FORWARD policy and the MTU of any VPN.",
		},
		{
			id:       "image-mismatch",
			severity: report.SeverityError,
			hides:    []string{"node-image-pull", "emergency-mode"},
			message:  "the boot image does not match the release",
			resolved: "the node no longer reports a mismatched boot image",
			remedy: "Use the image listed by `openshift-install coreos print-stream-json`. upikit uses that image when lab.yaml does not set one. " +
				thenRebuildRemedy,
		},
		{
			id:       "node-image-pull",
			severity: report.SeverityError,
			fatal:    true,
			message:  "node-image-pull.service has failed and will not be retried; in 4.19 and later, it always fails after the bootstrap node restarts",
			resolved: "node-image-pull.service no longer reports a failure",
			remedy:   rebuildRemedy,
		},
		{
			id:       "bootkube-restarts",
			severity: report.SeverityWarning,
			message:  "bootkube keeps failing and restarting",
			resolved: "bootkube is no longer failing",
			remedy:   "Run `journalctl -b -u bootkube` on the bootstrap node to see the errors. An invalid extra manifest is a common cause.",
		},

		// Certificates and time
		{
			id:       "clock-behind",
			severity: report.SeverityError,
			message:  "the clock is behind, so certificates are not valid yet",
			resolved: "the clock is no longer behind",
			remedy:   clockRemedy,
		},
		{
			id:       "clock-ahead",
			severity: report.SeverityError,
			hides:    []string{"certificates-expired"},
			message:  "the clock is ahead, so certificates expire early",
			resolved: "the clock is no longer ahead",
			remedy:   clockRemedy,
		},
		{
			id:       "certificates-expired",
			severity: report.SeverityError,
			message:  "certificates have expired: the Ignition configs were more than 24 hours old, or were created in a reused directory",
			resolved: "the node no longer reports expired certificates",
			remedy:   "Create the configs again in an empty directory. " + rebuildRemedy,
		},
		{
			id:       "csr-pending",
			severity: report.SeverityWarning,
			hides:    []string{"node-not-ready", "stalled"},
			message:  "the node's certificate request has not been approved",
			resolved: "the node's certificate request is no longer pending",
			remedy: "Run `upikit csr approve` to approve the requests that match the plan. " +
				"A node sends two requests, one after the other. It sends new ones after it has been powered off for days.",
		},
		{
			id:       "csr-refused",
			severity: report.SeverityWarning,
			message:  "the certificate request {subject} does not match any planned node, so it stays pending",
			resolved: "the certificate request {subject} is no longer pending",
			remedy:   "If you trust the request, approve it with `upikit oc -- adm certificate approve {subject}`.",
		},
		{
			id:       "serving-certificate",
			severity: report.SeverityWarning,
			hides:    []string{"node-not-ready"},
			message:  "a kubelet has no serving certificate, so `oc logs` and `oc exec` fail",
			resolved: "the kubelet is no longer waiting for a serving certificate",
			remedy:   "The node's second certificate request is pending. Run `upikit csr approve` to approve it.",
		},

		// The cluster
		{
			id:       "stalled",
			severity: report.SeverityWarning,
			message:  "the node has been {subject} for longer than usual, and no known cause was found",
			resolved: "the node is no longer stalled",
			remedy:   consoleRemedy,
		},
		{
			id:       "api-down",
			severity: report.SeverityWarning,
			message:  "the API is not responding",
			resolved: "the API is responding again",
			remedy:   "The API server restarts from time to time, which can take minutes on a single node. " + apiRemedy,
		},
		{
			id:       "node-not-ready",
			severity: report.SeverityWarning,
			message:  "the node has joined the cluster, but it is not Ready or not reachable",
			resolved: "the node no longer reports a readiness problem",
			remedy: "Run `upikit logs {node} --unit kubelet --unit crio` to see the logs of the kubelet and the container runtime. " +
				"If that command cannot connect, check the node's network link, or restart the node.",
		},
		{
			id:       "operator-degraded",
			severity: report.SeverityInfo,
			message:  "the operator {subject} is degraded; this often resolves itself within minutes",
			resolved: "the operator {subject} is no longer degraded",
			remedy:   "No action is needed yet.",
		},
		{
			id:       "operator-stuck",
			severity: report.SeverityWarning,
			message:  "the operator {subject} has been degraded or unavailable for a long time",
			resolved: "the operator {subject} is no longer stuck",
			remedy:   "Run `upikit oc -- describe clusteroperator {subject}` for details.",
		},
		{
			id:       "no-router",
			severity: report.SeverityWarning,
			message:  "the console and authentication cannot start, because no router is reachable at *.apps",
			resolved: "the console and authentication are no longer waiting for a router",
			remedy: "Forward ports 80 and 443 to every node that can run a router, including the control plane. " +
				"Run `upikit oc -- get pods -n openshift-ingress -o wide` to see where the routers run, or whether they are waiting for a node.",
		},
	} {
		all[f.id] = f
	}
	return all
}

// apiRemedy follows the likely reason why the API is not responding.
const apiRemedy = "If it stays down, run `upikit ssh {control} -- sudo crictl ps -a` to list the containers on a control plane node."
