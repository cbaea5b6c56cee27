package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// up runs a whole `upikit up`, and returns its summary and its events.
func up(t *testing.T, args ...string) (report.Summary, []report.Event) {
	t.Helper()
	r := expect(t, 0, append([]string{"upikit", "up", "-o", "json", "--timeout", "20m"}, args...)...)
	var events []report.Event
	for line := range strings.Lines(r.stderr) {
		events = append(events, decode[report.Event](t, line))
	}
	t.Logf("up took %s", r.took)
	return decode[report.Summary](t, r.stdout), events
}

// upUntil runs `upikit up`, and sends it SIGKILL when shouldKill returns true. It reports whether it killed the command.
func upUntil(t *testing.T, shouldKill func(report.Event) bool, args ...string) (killed bool) {
	t.Helper()
	return runUntil(t, shouldKill, append([]string{"up"}, args...)...)
}

// runUntil is like upUntil, for any long-running upikit command.
func runUntil(t *testing.T, shouldKill func(report.Event) bool, args ...string) (killed bool) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "upikit", append([]string{"-o", "json", "--timeout", "20m"}, args...)...)
	var result strings.Builder
	command.Stdout = &result
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for lines.Buffer(nil, 1<<20); !killed && lines.Scan(); {
		var event report.Event
		killed = json.Unmarshal(lines.Bytes(), &event) == nil && shouldKill(event)
		if killed {
			_ = command.Process.Kill()
		}
	}
	if err := command.Wait(); err != nil && !killed {
		t.Fatalf("%s: %v\n%s", args, err, result.String())
	}
	return killed
}

func isStepStart(event report.Event) bool {
	return event.Step != nil && event.Step.State == report.StepRunning
}

// upInBackground starts `up`. It also returns a function that reads what `up` has printed so far.
func upInBackground(t *testing.T, file string) (*exec.Cmd, func() string) {
	t.Helper()
	run(t, "touch", file)
	return start(t, "sh", "-c", "exec upikit up --timeout 20m >"+file+" 2>&1"), func() string { return run(t, "cat", file) }
}

// await is like eventually, but fails immediately if `up` exits before the condition is met.
func await(t *testing.T, up *exec.Cmd, log func() string, what string, condition func() bool) {
	t.Helper()
	eventually(t, what, func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", up.Process.Pid))
		met := condition()
		if !met && strings.Contains(string(stat), ") Z ") {
			t.Fatalf("up exited while the test waited for %s:\n%s", what, log())
		}
		return met
	})
}

// checkNoProblems fails if up reported a warning or an error after the nodes started.
// It ignores the host checks, which finish before that and may correctly warn about the rig.
func checkNoProblems(t *testing.T, events []report.Event) {
	t.Helper()
	booted := false
	for _, event := range events {
		booted = booted || event.StepID == "control-plane"
		if booted && event.Type == report.EventFinding && event.Finding.Severity != report.SeverityInfo {
			t.Errorf("a healthy install reported a problem: %s\n%s", event.Finding, strings.Join(event.Finding.Evidence, "\n"))
		}
	}
	if !booted {
		t.Error("up never reached the control-plane step")
	}
}
