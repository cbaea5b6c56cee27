package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

const (
	unitName    = "upikit-openshift.service"
	unitPath    = "/etc/systemd/system/" + unitName
	consoleName = "console-openshift-console.apps.openshift.local"
	powerUnit   = "upikit_power-openshift.service"
)

// underSystemd is inRig for a host that real systemd has booted. Its boot image never
// arrives, so `up` prepares the host and then waits, and no guest starts.
func underSystemd(t *testing.T) bool {
	t.Helper()
	t.Setenv("UPIKIT_RIG_SYSTEMD", "1")
	if !inRig(t) {
		return false
	}
	shell(t, `cd /etc/systemd/system
		printf '[Socket]\nListenStream=127.0.0.81:80\n' >stall.socket
		printf '[Service]\nExecStart=sleep infinity\n' >stall.service
		ln -s ../stall.socket multi-user.target.wants
		sed -i '/^image:/d' ~-/lab.yaml
		echo 'image: http://127.0.0.81/never.qcow2' >>~-/lab.yaml`)
	single(t)
	run(t, "boot-systemd")
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := exec.Command("on-systemd", "journalctl", "--no-pager", "--lines", "60").CombinedOutput()
			t.Logf("the journal:\n%s", out)
		}
	})
	return true
}

func onSystemd(t *testing.T, script string) string {
	t.Helper()
	return run(t, "on-systemd", "bash", "-euo", "pipefail", "-c", script)
}

// soonOnSystemd waits for a script to succeed.
func soonOnSystemd(t *testing.T, script string) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(250 * time.Millisecond) {
		r := try(t, "on-systemd", "bash", "-euo", "pipefail", "-c", script)
		if r.status == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("never succeeded: %s\n%s%s", script, r.stdout, r.stderr)
		}
	}
}

// prepareHost runs `up` to the end of the resolver step, then each script, then kills it. It returns the events so far.
func prepareHost(t *testing.T, meanwhile ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "on-systemd", "sh", "-c", "echo $$ >up.pid; exec upikit up -o json --timeout 5m 2>&1")
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		try(t, "on-systemd", "sh", "-c", "kill -9 $(cat up.pid)")
		_ = command.Wait()
	}()
	var seen strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fmt.Fprintln(&seen, lines.Text())
		var event report.Event
		if json.Unmarshal(lines.Bytes(), &event) != nil || event.Step == nil || event.Step.ID != "resolver" {
			continue
		}
		if event.Step.State == report.StepApplied || event.Step.State == report.StepDone {
			for _, script := range meanwhile {
				onSystemd(t, script)
			}
			return seen.String()
		}
	}
	t.Fatalf("up ended before the resolver step did:\n%s", &seen)
	return ""
}

func checkPlanned(t *testing.T, id string, state report.StepState, reasons ...string) {
	t.Helper()
	for _, s := range decode[report.Preview](t, try(t, "on-systemd", "upikit", "plan", "-o", "json").stdout).Steps {
		if s.ID == id {
			if s.State != state {
				t.Errorf("plan has %s as %s %q, want %s", id, s.State, s.Reasons, state)
			}
			contains(t, strings.Join(s.Reasons, "\n"), reasons...)
			return
		}
	}
	t.Errorf("plan lacks the step %s", id)
}

// hostFiles describes every file that upikit may change, and resolv.conf, which it may not.
func hostFiles(t *testing.T) string {
	t.Helper()
	return onSystemd(t, `find /etc/systemd/system /etc/NetworkManager /usr/local/libexec /etc/.*upikit* 2>/dev/null | sort || true
		stat -c '%N %a %U' /etc/hosts /etc/resolv.conf; cksum /etc/hosts; grep ^nameserver /etc/resolv.conf`)
}

func checkDestroyRestores(t *testing.T, before string) {
	t.Helper()
	onSystemd(t, "upikit destroy --yes")
	if after := hostFiles(t); after != before {
		t.Errorf("destroy left:\n%s\nwant:\n%s", after, before)
	}
	if left := onSystemd(t, `systemctl list-units --all --no-legend 'upikit*'; pgrep -a ^upikit || true; ip -o link | grep upk || true`); left != "" {
		t.Errorf("destroy left:\n%s", left)
	}
}

// resolves is a script that asks the host's C library for a name.
func resolves(name, address string) string {
	return fmt.Sprintf(`getent ahostsv4 %s | grep '^%s '`, name, address)
}

func TestUnit(t *testing.T) {
	if !underSystemd(t) {
		return
	}
	shell(t, "mkdir -m 700 /home/someone && chown 1234 /home/someone")
	t.Setenv("UPIKIT_STATE_DIR", `/home/someone/my "lab's" 100%h $HOME \n é`)
	const answers = "dig +short +time=1 +tries=1 @" + services + " api.openshift.local | grep -x " + services
	const mainPID = "$(systemctl show --value -p MainPID " + unitName + ")"
	before := hostFiles(t)
	checkPlanned(t, "services", report.StepPending, unitPath, "/usr/local/libexec/upikit/")

	t.Log("a foreign unit is a conflict, and survives")
	shell(t, `printf '[Service]\nExecStart=sleep infinity\n' >`+unitPath)
	onSystemd(t, "systemctl start "+unitName)
	contains(t, expect(t, 4, "on-systemd", "upikit", "up").stderr, unitPath+" exists")
	onSystemd(t, "upikit destroy --yes; systemctl is-active "+unitName+"; systemctl stop "+unitName+"; rm "+unitPath+"; systemctl daemon-reload")

	t.Log("the host stays awake for as long as up lives")
	prepareHost(t, "systemd-inhibit --list --no-pager | grep 'upikit.*sleep:idle.*block'")
	soonOnSystemd(t, "systemd-inhibit --list --no-pager | grep 'No inhibitors'")

	t.Log("the unit is sound and confined")
	checkPlanned(t, "services", report.StepDone)
	if complaints := onSystemd(t, "systemd-analyze verify "+unitPath+" 2>&1"); complaints != "" {
		t.Errorf("systemd-analyze verify: %s", complaints)
	}
	t.Log(onSystemd(t, "systemd-analyze security --threshold 45 --no-pager "+unitName+" | tail -n 1"))
	contains(t, onSystemd(t, "cd /proc/"+mainPID+"; cat status; readlink exe"),
		"Uid:\t65534\t65534", "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", "/usr/local/libexec/upikit/upikit-")
	onSystemd(t, answers+"; curl -fs http://"+services+":81/master.ign; grep . \"$UPIKIT_STATE_DIR\"/clusters/openshift/private/serve/serve.log")

	t.Log("it follows a replaced resolv.conf")
	const forwards = "dig +short +time=8 +tries=1 @" + services + " releases.rig.test | grep -x 127.0.0.80"
	onSystemd(t, forwards+"; sed -i s/127.0.0.55/127.0.0.56/ /etc/resolv.conf; if "+forwards+"; then exit 1; fi; sed -i s/127.0.0.56/127.0.0.55/ /etc/resolv.conf; "+forwards)

	t.Log("a second up leaves the process alone")
	first := onSystemd(t, "echo "+mainPID)
	prepareHost(t, "test "+mainPID+" = "+first)

	t.Log("it comes back after a crash, a restart of the network and a power cut")
	onSystemd(t, "kill -9 "+mainPID)
	soonOnSystemd(t, "test "+mainPID+" != "+first+"; "+answers)
	onSystemd(t, "virsh net-destroy upikit-openshift")
	soonOnSystemd(t, "journalctl -u "+unitName+" | grep 'waiting for the cluster'")
	onSystemd(t, "virsh net-start upikit-openshift")
	soonOnSystemd(t, answers)
	run(t, "boot-systemd") // Only libvirt's socket is enabled, and nothing here connects to it.
	soonOnSystemd(t, answers)

	t.Log("up repairs drift")
	for damage, reason := range map[string]string{
		"systemctl disable --now " + unitName: "does not start at boot",
		"rm " + unitPath:                      "is missing",
		"rm /usr/local/libexec/upikit/*":      "is not this upikit",
	} {
		onSystemd(t, damage)
		checkPlanned(t, "services", report.StepDrifted, reason)
		prepareHost(t, answers, "systemctl is-enabled "+unitName)
	}
	checkPlanned(t, "services", report.StepDone)

	t.Log("destroy needs no state")
	if err := os.WriteFile(os.Getenv("UPIKIT_STATE_DIR")+"/clusters/openshift/state.json", []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	checkDestroyRestores(t, before)
}

// shutDownHost stops all that a shutdown stops, in the same order, and leaves process 1 and the journal.
func shutDownHost(t *testing.T) {
	t.Helper()
	onSystemd(t, `printf '[Unit]\nDefaultDependencies=no\nRequires=shutdown.target\nAfter=shutdown.target\n' >/run/systemd/system/almost-off.target
		systemctl daemon-reload; systemctl start almost-off.target`)
}

func TestPowerUnit(t *testing.T) {
	if !underSystemd(t) {
		return
	}
	t.Setenv("UPIKIT_STATE_DIR", `/home/my "lab's" 100%h $HOME é`)
	const invocation = "systemctl is-active " + powerUnit + "; systemctl show --value -p InvocationID " + powerUnit
	before := hostFiles(t)
	checkPlanned(t, "services", report.StepPending, powerUnit)
	prepareHost(t)
	checkPlanned(t, "services", report.StepDone)
	if complaints := onSystemd(t, "systemd-analyze verify /etc/systemd/system/"+powerUnit+" 2>&1"); complaints != "" {
		t.Errorf("systemd-analyze verify: %s", complaints)
	}

	t.Log("no update, repair or restart stops it")
	first := onSystemd(t, invocation)
	for _, change := range []string{
		"systemctl restart " + unitName + " libvirtd.service virt-guest-shutdown.target",
		"rm /usr/local/libexec/upikit/*",
		"rm /etc/systemd/system/" + powerUnit + "; systemctl daemon-reload",
	} {
		onSystemd(t, change)
		prepareHost(t)
		checkPlanned(t, "services", report.StepDone)
		if onSystemd(t, invocation) != first {
			t.Errorf("the unit was restarted after: %s", change)
		}
	}

	t.Log("it stays when the services become someone else's")
	shell(t, "echo 'services: external' >>lab.yaml")
	onSystemd(t, "rm /etc/systemd/system/"+powerUnit)
	contains(t, expect(t, 4, "on-systemd", "upikit", "up").stderr, "are not upikit's")
	onSystemd(t, "test ! -e "+unitPath+"; test -x /usr/local/libexec/upikit/upikit-*; systemctl is-enabled "+powerUnit)
	if onSystemd(t, invocation) != first {
		t.Error("the unit was restarted")
	}
	edit(t, "lab.yaml", "services: external", "")
	prepareHost(t)

	t.Log("at a shutdown it finds its cluster, and ends before the services and libvirt are asked to")
	onSystemd(t, "journalctl --sync; journalctl --rotate; journalctl --vacuum-time=1us")
	shutDownHost(t)
	journal := onSystemd(t, "journalctl --sync; journalctl --no-pager -o cat")
	earlier, later, _ := strings.Cut(journal, "Stopped "+powerUnit)
	contains(t, later, "Stopping "+unitName, "Stopping libvirtd.service", "Stopped target virt-guest-shutdown.target")
	if !strings.Contains(earlier, powerUnit+": Deactivated successfully") {
		t.Errorf("the unit did not stop cleanly:\n%s", earlier)
	}

	t.Log("a boot arms it again, and without autostart does nothing else")
	run(t, "boot-systemd")
	soonOnSystemd(t, "systemctl show -p SubState "+powerUnit+" | grep =exited")
	contains(t, onSystemd(t, "systemctl show -p ExecStart "+powerUnit), "code=exited ; status=0")
	checkDestroyRestores(t, before)
}
