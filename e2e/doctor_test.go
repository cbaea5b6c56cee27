package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// checkup runs doctor, checks its exit status, and returns its checks by name.
func checkup(t *testing.T, status int, argv ...string) map[string]report.Check {
	t.Helper()
	checks := map[string]report.Check{}
	for _, check := range decode[report.Checkup](t, expect(t, status, append(argv, "-o", "json")...).stdout).Checks {
		checks[check.Name] = check
	}
	return checks
}

func wantCheck(t *testing.T, check report.Check, status report.CheckStatus, words ...string) {
	t.Helper()
	text := check.Summary
	if check.Finding != nil {
		text += "\n" + check.Finding.Remedy + "\n" + strings.Join(check.Finding.Evidence, "\n")
	}
	if check.Status != status || (check.Finding != nil && check.Finding.ID != check.Name) {
		t.Errorf("%s is %s, want %s: %s", check.Name, check.Status, status, text)
	}
	contains(t, text, words...)
}

// TestDoctor breaks the host in one way at a time. It boots no guest.
func TestDoctor(t *testing.T) {
	if !inRig(t) {
		return
	}
	lab := run(t, "cat", "lab.yaml")
	withProblem := func(name, setup, cleanup string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			defer shell(t, "cat >lab.yaml <<'END'\n"+lab+"\nEND\n"+cleanup)
			shell(t, setup)
			test(t)
		})
	}
	doctor := []string{"upikit", "doctor"}

	t.Run("the rig passes the checks", func(t *testing.T) {
		shown := expect(t, 0, doctor...)
		t.Logf("in %s:\n%s", shown.took, shown.stdout)
		checks := checkup(t, 0, doctor...)
		for _, name := range []string{"libvirt", "pool-access", "subnet", "mtu", "forwarding", "dns", "dns-wildcard"} {
			wantCheck(t, checks[name], report.CheckOK)
		}
		wantCheck(t, checks["kvm"], report.CheckSkipped)
		contains(t, checks["disk-latency"].Summary, "sync latency is", " ms (99th percentile")
		contains(t, run(t, "upikit", "plan"), "check libvirt")
		if left := shell(t, "ls -A /var/lib/libvirt/images/; ls -A /var/lib/upikit/; virsh pool-list --all --name"); left != "" {
			t.Errorf("doctor or plan left %s", left)
		}
		contains(t, expect(t, 2, "upikit", "up", "--skip-check", "ram").stderr, `"ram"`, "memory, disk")
	})
	t.Run("no files and no root", func(t *testing.T) {
		shown := try(t, "env", "-C", "/", "setpriv", "--reuid=4242", "--regid=4242", "--clear-groups", "upikit", "doctor")
		contains(t, shown.stdout, "the default cluster", "the nodes need 64 GiB", "could not check", "requires root to list the firewall rules")
	})
	withProblem("a tunnel routes the subnet in a side table",
		`ip tuntap add vpn0 mode tun; ip link set vpn0 mtu 1380 up; ip route add 192.168.100.0/22 dev vpn0 table 52`,
		`ip link del vpn0`, func(t *testing.T) {
			checks := checkup(t, 0, doctor...)
			wantCheck(t, checks["subnet"], report.CheckOK, "192.168.104.0/24")
			wantCheck(t, checks["mtu"], report.CheckWarning, "vpn0", "network: {mtu: 1380}")
			shell(t, `echo 'network: {subnet: 192.168.100.0/24, mtu: 1380}' >>lab.yaml`)
			checks = checkup(t, 4, doctor...)
			wantCheck(t, checks["subnet"], report.CheckError, "vpn0 in table 52", "subnet: 192.168.104.0/24")
			wantCheck(t, checks["mtu"], report.CheckOK)
			contains(t, expect(t, 3, "upikit", "up").stderr, "[subnet]", "--skip-check subnet")
		})
	withProblem("Docker drops forwarded packets", `iptables -N DOCKER; iptables -P FORWARD DROP`,
		`iptables -P FORWARD ACCEPT; iptables -F FORWARD; iptables -X DOCKER`, func(t *testing.T) {
			check := checkup(t, 0, doctor...)["forwarding"]
			wantCheck(t, check, report.CheckWarning, "Docker")
			if check.Finding != nil {
				shell(t, strings.ReplaceAll(strings.Split(check.Finding.Remedy, "`")[1], "sudo ", ""))
				wantCheck(t, checkup(t, 0, doctor...)["forwarding"], report.CheckOK)
			}
		})
	withProblem("the upstream DNS is down", `echo 'nameserver 127.0.0.55' >/etc/resolv.conf`, `echo 'nameserver 127.0.0.54' >/etc/resolv.conf`, func(t *testing.T) {
		checks := checkup(t, 0, doctor...)
		wantCheck(t, checks["dns"], report.CheckWarning, "127.0.0.55:53 did not respond")
		wantCheck(t, checks["dns-wildcard"], report.CheckUnknown)
	})
	withProblem("the base domain has a wildcard", `sed -i 's/^baseDomain: local/baseDomain: rig.test/' install-config.yaml`,
		`sed -i 's/^baseDomain: rig.test/baseDomain: local/' install-config.yaml`, func(t *testing.T) {
			wantCheck(t, checkup(t, 0, doctor...)["dns-wildcard"], report.CheckWarning, "*.rig.test")
		})
	withProblem("the pool is small and QEMU cannot access it",
		`mkdir -m 700 /run/closed; mkdir /run/closed/pool; mount -t tmpfs -o size=64m pool /run/closed/pool
		virsh pool-define-as small dir --target /run/closed/pool; sed -i 's/emulate: true/&, pool: small/' lab.yaml`,
		`virsh pool-undefine small; umount /run/closed/pool`, func(t *testing.T) {
			checks := checkup(t, 4, doctor...)
			wantCheck(t, checks["disk"], report.CheckError, "/run/closed/pool has 0.1 GiB free")
			wantCheck(t, checks["pool-access"], report.CheckError, "does not have permission to enter /run/closed,")
		})
	withProblem("libvirtd is stopped", `stop-libvirtd`, `start-libvirtd`, func(t *testing.T) {
		checks := checkup(t, 4, doctor...)
		wantCheck(t, checks["libvirt"], report.CheckError, "is installed", "systemctl enable --now")
		wantCheck(t, checks["disk"], report.CheckUnknown)
		contains(t, expect(t, 4, "upikit", "up").stderr, "[libvirt]", "systemctl enable --now")
	})
	withProblem("the nodes need too much memory", `sed -i 's/memory: 768Mi/memory: 1000Gi/' lab.yaml`, ``, func(t *testing.T) {
		wantCheck(t, checkup(t, 4, doctor...)["memory"], report.CheckError, "the nodes need 2003 GiB")
		wantCheck(t, checkup(t, 0, append(doctor, "--skip-check", "memory")...)["memory"], report.CheckSkipped)
		contains(t, expect(t, 4, "upikit", "up").stderr, "[memory]", "--skip-check memory")
		if left := shell(t, `find /var/cache/upikit /var/lib/upikit -name state.json -o -path '/var/cache/upikit/*'`); left != "" {
			t.Errorf("a refused up left %s", left)
		}
	})
	// The missing boot image ends this `up` after the release step, before any machine is created.
	withProblem("up continues past skipped checks", `sed -i 's/memory: 768Mi/memory: 1000Gi/' lab.yaml
		iptables -A OUTPUT -d 127.0.0.80 -p tcp --dport 443 -j REJECT
		ip route add blackhole 192.168.100.128/25 table 52
		printf 'network: {subnet: 192.168.100.0/24}\nimage: http://releases.rig.test/none.qcow2\n' >>lab.yaml`,
		`iptables -F OUTPUT; ip route flush table 52; upikit destroy --yes`, func(t *testing.T) {
			up := []string{"upikit", "up", "--skip-check", "memory,subnet"}
			for range 2 {
				stderr := try(t, up...).stderr
				contains(t, stderr, "none.qcow2")
				if strings.Count(stderr, "warning [release-image]") != 1 {
					t.Errorf("want one warning about the release image in:\n%s", stderr)
				}
			}
			wantCheck(t, checkup(t, 4, doctor...)["release-image"], report.CheckWarning, "registry.rig.test")
			contains(t, expect(t, 4, slices.Concat(up[:3], []string{"subnet"})...).stderr, "[memory]")
		})
}
