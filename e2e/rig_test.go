package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/testenv"
)

func outsideRig() bool { return os.Getenv("UPIKIT_RIG_DIR") == "" }

// inRig runs the calling test or subtest again inside a rig of its own, and returns true
// there. Outside it returns false, and the test must return.
func inRig(t *testing.T) bool {
	t.Helper()
	if !outsideRig() {
		t.Cleanup(func() { showConsoles(t) })
		return true
	}
	testenv.Program(t, "libvirtd")
	var pattern []string
	for part := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(part)+"$")
	}
	rig := exec.CommandContext(t.Context(), "./rig", os.Args[0], "-test.v", "-test.timeout", "30m", "-test.run", strings.Join(pattern, "/"))
	rig.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	out, err := rig.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")) {
		t.Fatalf("in the rig: %v\n%s", err, out)
	}
	t.Logf("in the rig:\n%s", out)
	return false
}

func showConsoles(t *testing.T) {
	if t.Failed() {
		out, _ := exec.Command("sh", "-c", "tail -n 25 /var/log/libvirt/qemu/*-serial.log").CombinedOutput()
		t.Logf("the guests' consoles:\n%s", out)
	}
}

type result struct {
	stdout, stderr string
	status         int
	took           time.Duration
}

// try runs a command, whatever its status.
func try(t *testing.T, argv ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("%s: %v", argv, err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode(), time.Since(began)}
}

// expect runs a command that must end with the status.
func expect(t *testing.T, status int, argv ...string) result {
	t.Helper()
	r := try(t, argv...)
	if r.status != status {
		t.Fatalf("%s: status %d, want %d\n%s%s", argv, r.status, status, r.stderr, r.stdout)
	}
	return r
}

// run runs a command that must succeed, and returns its output.
func run(t *testing.T, argv ...string) string {
	t.Helper()
	return strings.TrimSpace(expect(t, 0, argv...).stdout)
}

func shell(t *testing.T, script string) string {
	t.Helper()
	return run(t, "bash", "-euo", "pipefail", "-c", script)
}

// start runs a command in the background until the test ends.
func start(t *testing.T, argv ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Stdout, command.Stderr = t.Output(), t.Output()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return command
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

// edit replaces text in a file of the rig's working directory.
func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s lacks %q: %v", path, old, err)
	}
	if err := os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(replacement), 1), 0o600); err != nil {
		t.Fatal(err)
	}
}
