package e2e

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/upikit/upikit/lab"
	"github.com/upikit/upikit/report"
)

// asCron is the start of a command line that runs the nightly example with only cron's PATH.
const asCron = "env -i --chdir / PATH=/usr/bin:/bin /usr/local/sbin/nightly-rebuild"

// installNightly installs the files that the example's crontab requires. The tests' working directory is the lab.
func installNightly(t *testing.T, example string) {
	t.Helper()
	run(t, "install", "-D", example, "/usr/local/sbin/nightly-rebuild")
	shell(t, `install -D "$(command -v upikit)" /usr/local/bin/upikit`)
}

// nightlyExample finds the script before the test enters the rig, which has a different working directory.
func nightlyExample(t *testing.T) string {
	t.Helper()
	if os.Getenv("UPIKIT_TEST_NIGHTLY") == "" {
		path, err := filepath.Abs("../examples/nightly-rebuild/nightly-rebuild")
		if err != nil {
			t.Fatal(err)
		}
		t.Setenv("UPIKIT_TEST_NIGHTLY", path)
	}
	return os.Getenv("UPIKIT_TEST_NIGHTLY")
}

// stallImage makes the boot image download hang, so an install runs every step before the first guest and then waits.
func stallImage(t *testing.T) {
	t.Helper()
	stall, err := net.Listen("tcp", "127.0.0.81:80")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stall.Close() })
	shell(t, "sed -i '/^image:/d' lab.yaml; echo 'image: http://127.0.0.81/never.qcow2' >>lab.yaml")
	useSingleNode(t)
}

func TestNightlyRebuildUnderCron(t *testing.T) {
	example := nightlyExample(t)
	if !inRig(t) {
		return
	}
	installNightly(t, example)
	stallImage(t)

	var mail bytes.Buffer
	job := exec.CommandContext(t.Context(), "sh", "-c", "exec "+asCron+` "$PWD"`)
	job.Stdout = &mail
	job.Stderr = &mail
	job.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	logs := func(name string) string { return try(t, "sh", "-c", "cat /var/log/upikit-nightly/*/"+name).stdout }
	eventually(t, "the last step before the guests", func() bool {
		if result := logs("result.json"); result != "" {
			t.Fatalf("the job exited early: %s", result)
		}
		return try(t, "sh", "-c", `grep -q '"id":"resolver".*"state":"applied"' /var/log/upikit-nightly/*/events.jsonl`).status == 0
	})
	for line := range strings.Lines(logs("events.jsonl")) {
		decode[report.Event](t, line)
	}
	expect(t, 9, "upikit", "plan", "--check")
	run(t, "curl", "-fs", "http://"+services+":81/master.ign")
	contains(t, run(t, "curl", "-fs", "http://"+services+":8080/metrics"),
		`upikit_fetches_total{code="200",file="master.ign"} 1`, `upikit_backend_up{node="control0",port="6443"} 0`)
	t.Log("serve, after a scrape:", shell(t, `grep VmRSS "/proc/$(pgrep -f 'upikit serve --run-di[r]')/status"`))

	t.Log("a second job is rejected, and reports why")
	contains(t, expect(t, 10, "sh", "-c", asCron+` "$PWD" "$PWD/second"`).stderr, "failed with exit code 10", `"kind": "busy"`)

	t.Log("an interrupted job exits with upikit's status")
	shell(t, `kill "$(pgrep -f '^upikit .* rebuild')"`)
	_ = job.Wait()
	if job.ProcessState.ExitCode() != 8 {
		t.Errorf("status %d, want 8", job.ProcessState.ExitCode())
	}
	contains(t, mail.String(), `"kind": "interrupted"`)
}

// TestFullUnattended uses one real install to test unattended operation: a cron job, a shutdown and a boot.
func TestFullUnattended(t *testing.T) {
	example := nightlyExample(t)
	if !underSystemd(t) {
		return
	}
	installNightly(t, example)
	shell(t, "sed -i '/^image:/d' lab.yaml; echo 'autostart: true' >>lab.yaml")
	if mail := onSystemd(t, "setsid --wait "+asCron+` "$PWD" 2>&1`); mail != "" {
		t.Errorf("a job that succeeded printed:\n%s", mail)
	}
	onSystemd(t, "upikit plan --check")

	shutDownHost(t)
	t.Log(onSystemd(t, "journalctl --no-pager -u "+powerUnit))
	// QEMU logs a signal if it is killed, and libvirt logs why a guest ended.
	contains(t, shell(t, "tail -n 1 /var/log/libvirt/qemu/openshift-control0.log"), "reason=shutdown")
	onSystemd(t, "if pgrep qemu-system; then exit 1; fi")

	run(t, "boot-systemd")
	eventually(t, "the end of the start", func() bool { return onSystemd(t, "systemctl show --value -p SubState "+powerUnit) == "exited" })
	t.Log(onSystemd(t, "journalctl --no-pager -b -u "+powerUnit))
	if status := decode[report.Status](t, onSystemd(t, "upikit status -o json")); !status.Healthy {
		t.Errorf("after the boot: %+v", status)
	}
}

// TestLabPackage uses the Go API. The test binary is not upikit, so the services can only come from the one on PATH.
func TestLabPackage(t *testing.T) {
	if !inRig(t) {
		return
	}
	stallImage(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cluster := lab.Cluster{Events: func(event report.Event) {
		if event.Step != nil && event.Step.ID == "resolver" && event.Step.State == report.StepApplied {
			cancel()
		}
	}}
	_, err := cluster.Up(ctx)
	if failure, ok := errors.AsType[*report.Error](err); !ok || failure.Kind != report.KindInterrupted {
		t.Fatalf("Up: %v", err)
	}
	ctx = t.Context()
	if status, err := cluster.Status(ctx); err != nil || !status.ServicesRunning {
		t.Errorf("Status: %+v, %v", status, err)
	}
	if preview, err := cluster.Plan(ctx); err != nil || !slices.ContainsFunc(preview.Steps, func(s report.Step) bool { return s.ID == "services" && s.State == report.StepDone }) {
		t.Errorf("Plan: %+v, %v", preview.Steps, err)
	}
	if kubeconfig, err := cluster.Kubeconfig(ctx); err != nil || !bytes.Contains(kubeconfig, []byte(services)) {
		t.Errorf("Kubeconfig: %v", err)
	}
	if _, err := cluster.Destroy(ctx); !errors.Is(err, lab.ErrDeclined) {
		t.Errorf("Destroy without consent: %v", err)
	}
	if summary, err := cluster.Stop(ctx); err != nil || !summary.Changed {
		t.Errorf("Stop: %+v, %v", summary, err)
	}
	cluster.Consent = func(string) bool { return true }
	if summary, err := cluster.Destroy(ctx); err != nil || !summary.Changed {
		t.Errorf("Destroy: %+v, %v", summary, err)
	}
	if _, err := cluster.Snapshots(ctx); !errors.Is(err, lab.ErrNoCluster) {
		t.Errorf("Snapshots afterwards: %v", err)
	}
}
