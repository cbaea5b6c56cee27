package e2e

import (
	"strings"
	"testing"
)

const (
	// The state directory is in a home, behind a symbolic link. Each suggested command must repeat the flag.
	bootedFlags  = " --state-dir state"
	bootedRecord = "state/clusters/okd/state.json"
	bootedVirsh  = "sudo virsh -c qemu:///system "
	// nodesStarted is what `start` prints when it has nothing left to do but wait.
	nodesStarted = "wait-nodes: "
)

// TestFullBootedHost uses upikit as an ordinary user does, on a host with AppArmor, polkit, sudo and real reboots.
// Each subtest depends on the previous one.
func TestFullBootedHost(t *testing.T) {
	if !withBootedHost(t) {
		return
	}
	h := &bootedHost{pasted: map[string]bool{}}
	t.Run("up", h.installAndUp)
	t.Run("without sudo", h.inspectWithoutSudo)
	t.Run("a paused node and a killed one", h.repairNodes)
	t.Run("a reboot with running nodes", h.rebootRunning)
	t.Run("rebuild", h.rebuild)
	t.Run("start and restore", h.startAndRestore)
	t.Run("a reboot after libvirt has exited", h.rebootStopped)
	t.Run("destroy", h.destroy)
	t.Run("the other suggestions", h.pasteRemaining)
	t.Run("AppArmor denied nothing", h.checkAudit)
}

func (h *bootedHost) installAndUp(t *testing.T) {
	notContains(t, h.run(t, "id --name --groups; printenv LIBVIRT_DEFAULT_URI || true"), "libvirt", "qemu")
	// libvirt's first probe of QEMU takes longer here than upikit's checks wait.
	contains(t, h.run(t, bootedVirsh+"capabilities | grep --after-context 1 '<secmodel>'"), "<model>apparmor</model>")
	h.run(t, "cp /opt/test/lab/* . && mkdir real-state && ln -s real-state state")

	t.Log("with only a copy in /usr/local/bin, which this sudo does not search")
	h.run(t, "sudo install /opt/test/clone/bin/upikit /usr/local/bin && ! sudo upikit version")
	refusal, _ := h.try(t, "upikit cache prune"+bootedFlags)
	h.paste(t, refusal, "prune")

	t.Log("after make install, sudo finds upikit")
	h.run(t, "make -C /opt/test/clone --old-file build install && sudo upikit version")
	refusal, _ = h.try(t, "upikit up --until control-plane"+bootedFlags)
	out := h.paste(t, refusal, "up")
	contains(t, out, "Stopped before step wait-bootstrap")
	checkNoPowerFindings(t, out)
	h.paste(t, out, "explain")
	h.checkConfined(t, 2)
	h.run(t, "getent hosts api.okd.lab.test")
	h.waitFor(t, "sudo upikit logs control0"+bootedFlags+" | grep 'the node has booted'")

	t.Log("the unit uses real paths, and can write to them")
	writable := h.run(t, `sed -n 's/^ReadWritePaths="-\?\(.*\)"/\1/p' /etc/systemd/system/upikit-okd.service`)
	contains(t, writable, "/home/ann/real-state/", "/var/cache/upikit/")
	for _, path := range strings.Fields(writable) {
		h.run(t, `test "$(sudo realpath `+path+`)" = `+path+
			` && sudo nsenter --mount --target "$(systemctl show --value -p MainPID upikit-okd)" test -w `+path)
	}
}

// checkConfined checks the number of QEMU processes, and that each has an enforced profile and does not run as root.
func (h *bootedHost) checkConfined(t *testing.T, count int) {
	t.Helper()
	processes := h.run(t, "ps -C qemu-system-x86_64 -o user:20=,label:80=")
	for _, part := range []string{"libvirt-qemu ", "(enforce)"} {
		if strings.Count(processes, part) != count {
			t.Errorf("want %d QEMU processes with %q, got:\n%s", count, part, processes)
		}
	}
}

func checkNoPowerFindings(t *testing.T, output string) {
	t.Helper()
	notContains(t, output, "[vm-off]", "[vm-missing]", "[vm-paused]", "[services-down]", "[libvirt-down]", "warning [api-down]")
}

func (h *bootedHost) inspectWithoutSudo(t *testing.T) {
	why := h.run(t, "upikit why"+bootedFlags)
	for _, out := range []string{h.run(t, "upikit status"+bootedFlags), why} {
		contains(t, out, "(could not check)", "polkit")
		notContains(t, out, "not running", "not responding", "did not respond", "Likely cause")
	}
	contains(t, why, "[libvirt-denied]")
	asRoot := h.paste(t, why, "why")
	contains(t, asRoot, "(running)")
	notContains(t, asRoot, "polkit")
	h.pasteShortCommands(t, asRoot)
	checkup := h.paste(t, why, "doctor")
	contains(t, checkup, "Errors: 0.")
	h.suggestions(checkup)
}

// pasteShortCommands runs each suggested command except `up`, which repairNodes runs.
func (h *bootedHost) pasteShortCommands(t *testing.T, output string) {
	t.Helper()
	for _, command := range h.suggestions(output) {
		if strings.Contains(command, " up ") {
			continue
		}
		h.pasted[command] = true
		if strings.Contains(command, " ssh ") {
			// These nodes have no SSH server, so the command always fails with this message.
			out, _ := h.try(t, command)
			contains(t, out, "SSH starts after Ignition has finished")
		} else {
			h.run(t, command)
		}
	}
}

func (h *bootedHost) repairNodes(t *testing.T) {
	const state = bootedVirsh + "domstate okd-control0"
	h.run(t, bootedVirsh+"suspend okd-control0")
	why := h.run(t, "sudo upikit why"+bootedFlags)
	contains(t, why, "[vm-paused]: control0")
	h.paste(t, why, "resume")
	contains(t, h.run(t, state), "running")

	h.run(t, `sudo kill -KILL "$(sudo cat /run/libvirt/qemu/okd-control0.pid)"`)
	h.waitFor(t, state+" | grep 'shut off'")
	why = h.run(t, "sudo upikit why"+bootedFlags)
	contains(t, why, "[vm-off]: control0", "out-of-memory")
	contains(t, run(t, "on-host", h.suggested(t, why, "journalctl")), "Linux version")
	h.paste(t, why, "start")
	contains(t, h.run(t, state), "running")

	checkNoPowerFindings(t, h.runUntil(t, h.suggested(t, why, "up"), "wait-bootstrap: "))
}

// checkCleanShutdown returns what the power unit logged before the last reboot.
func (h *bootedHost) checkCleanShutdown(t *testing.T) string {
	t.Helper()
	journal := h.run(t, "sudo journalctl --boot -1 --unit upikit_power-okd --output cat")
	contains(t, journal, "upikit_power-okd.service: Deactivated successfully")
	notContains(t, journal, "Failed with result")
	return journal
}

func (h *bootedHost) rebootRunning(t *testing.T) {
	h.reboot(t)
	contains(t, h.checkCleanShutdown(t), "shut down bootstrap, control0", "stop-control-plane: done")
	h.waitFor(t, "getent hosts api.okd.lab.test")
	why := h.run(t, "sudo upikit why"+bootedFlags)
	contains(t, why, "(running)", "[bootstrap-lost]", "because the host has restarted")
	notContains(t, why, "out-of-memory")
}

func (h *bootedHost) rebuild(t *testing.T) {
	why := h.run(t, "sudo upikit why"+bootedFlags)
	checkNoPowerFindings(t, h.runUntil(t, h.suggested(t, why, "rebuild"), "wait-bootstrap: "))
	h.checkConfined(t, 2)
}

func (h *bootedHost) startAndRestore(t *testing.T) {
	stopped := h.run(t, "sudo upikit stop --yes"+bootedFlags)
	contains(t, stopped, "Its install has not finished", "to continue the install")

	// These nodes cannot install OKD, and the commands below need a finished install. So the record is edited.
	h.run(t, `jq '.generation |= (.bootstrapComplete = .rendered | .installComplete = .rendered | .nodesComplete = .rendered)' `+
		bootedRecord+` >installed.json && sudo cp installed.json `+bootedRecord)
	why := h.run(t, "sudo upikit why"+bootedFlags)
	checkNoPowerFindings(t, h.runUntil(t, h.suggested(t, why, "start"), nodesStarted))

	h.suggestions(h.run(t, "sudo upikit stop"+bootedFlags))
	created := h.run(t, "sudo upikit snapshot create clean"+bootedFlags)
	checkNoPowerFindings(t, h.runUntil(t, h.suggested(t, created, "restore"), nodesStarted))
	h.checkConfined(t, 1)
}

func (h *bootedHost) rebootStopped(t *testing.T) {
	h.run(t, "sudo upikit stop"+bootedFlags+" && echo 'autostart: true' >>lab.yaml")
	// An idle libvirtd exits after two minutes, and leaves its socket to systemd. This saves the wait.
	h.run(t, "sudo systemctl stop libvirtd.service && systemctl is-active libvirtd.socket")
	h.reboot(t)
	h.checkCleanShutdown(t)

	const journal = "sudo journalctl --boot --unit upikit_power-okd --output cat"
	h.waitFor(t, journal+" | grep -e '"+nodesStarted+"' -e '^upikit: '")
	started := h.run(t, journal)
	contains(t, started, nodesStarted)
	checkNoPowerFindings(t, started)
	h.pasteShortCommands(t, started)
	h.checkConfined(t, 1)
	// The unit would wait for the API for a long time, and keep the cluster locked.
	h.run(t, "sudo systemctl kill --kill-whom main upikit_power-okd")
	h.waitFor(t, "systemctl show -p SubState upikit_power-okd | grep -v running")
}

func (h *bootedHost) destroy(t *testing.T) {
	contains(t, h.run(t, "sudo upikit destroy --yes"+bootedFlags), "is destroyed")
	left := h.run(t, bootedVirsh+"'list --all --name; net-list --all --name'; systemctl list-units --all --no-legend 'upikit*'; "+
		"sudo find /etc/systemd/system /usr/local/libexec /var/lib/libvirt/images real-state; ip -brief link")
	notContains(t, left, "okd", "upk", "libexec/upikit")
}

func (h *bootedHost) checkAudit(t *testing.T) {
	// auditd's log covers every boot. The kernel's log has the events from before auditd started.
	events := run(t, "on-host", "set -o pipefail; sudo sh -c 'cat /var/log/audit/audit.log* && journalctl _TRANSPORT=kernel' | grep --text apparmor=")
	// The same search finds the domains' profiles being loaded, so it would find a denial.
	contains(t, events, `profile="unconfined" name="libvirt-`)
	t.Logf("AppArmor logged %d events", strings.Count(events, "\n")+1)
	notContains(t, events, `apparmor="DENIED"`, `apparmor="ALLOWED"`)
}

// pasteRemaining runs the suggestions that no subtest has run. The host checks' warnings vary with the load.
func (h *bootedHost) pasteRemaining(t *testing.T) {
	t.Logf("upikit suggested %d different commands", len(h.pasted))
	for command, pasted := range h.pasted {
		switch {
		case pasted:
		case strings.HasPrefix(command, "sudo apt install "):
			t.Logf("`%s` is not run, because the host has no internet access", command)
		case strings.Contains(command, "upikit "):
			t.Errorf("upikit suggested `%s`, and no part of the test ran it while the cluster existed", command)
		default:
			h.run(t, strings.ReplaceAll(command, "DIRECTORY", "/srv"))
		}
	}
}
