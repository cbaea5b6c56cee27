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

// upUntil runs `upikit up`, and sends it SIGKILL once fatal says so. It returns whether it did.
func upUntil(t *testing.T, fatal func(report.Event) bool, args ...string) (killed bool) {
	t.Helper()
	return runUntil(t, fatal, append([]string{"up"}, args...)...)
}

// runUntil is upUntil for any long command of upikit.
func runUntil(t *testing.T, fatal func(report.Event) bool, args ...string) (killed bool) {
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
		if killed = json.Unmarshal(lines.Bytes(), &event) == nil && fatal(event); killed {
			_ = command.Process.Kill()
		}
	}
	if err := command.Wait(); err != nil && !killed {
		t.Fatalf("%s: %v\n%s", args, err, result.String())
	}
	return killed
}

func begins(event report.Event) bool {
	return event.Step != nil && event.Step.State == report.StepRunning
}

// upInBackground also returns a function that gives what `up` has printed so far.
func upInBackground(t *testing.T, file string) (*exec.Cmd, func() string) {
	t.Helper()
	run(t, "touch", file)
	return start(t, "sh", "-c", "exec upikit up --timeout 20m >"+file+" 2>&1"), func() string { return run(t, "cat", file) }
}

// await is eventually for something that only a running `up` can bring about.
func await(t *testing.T, up *exec.Cmd, log func() string, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", up.Process.Pid))
		held := holds()
		if !held && strings.Contains(string(stat), ") Z ") {
			t.Fatalf("up ended before %s:\n%s", what, log())
		}
		return held
	})
}

// checkBlameless fails for anything graver than a note that was found of a healthy install's nodes.
// The host's checks end before the first boot, and may rightly warn of the rig.
func checkBlameless(t *testing.T, events []report.Event) {
	t.Helper()
	booted := false
	for _, event := range events {
		booted = booted || event.StepID == "control-plane"
		if booted && event.Type == report.EventFinding && event.Finding.Severity != report.SeverityInfo {
			t.Errorf("a healthy install was blamed: %s\n%s", event.Finding, strings.Join(event.Finding.Evidence, "\n"))
		}
	}
	if !booted {
		t.Error("up never came to the nodes")
	}
}
