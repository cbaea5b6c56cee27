package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

// underSystemd is like inRig, for a host that real systemd has booted. Its boot image never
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
	useSingleNode(t)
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

// eventuallyOnSystemd waits for a script to succeed.
func eventuallyOnSystemd(t *testing.T, script string) {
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
	t.Fatalf("up exited before the resolver step finished:\n%s", &seen)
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
	t.Errorf("plan has no step %s", id)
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
