package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

type result struct {
	stdout, stderr string
	status         int
	took           time.Duration
}

// try runs a command, and accepts any exit status.
func try(t *testing.T, argv ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Stdout = &stdout
	command.Stderr = &stderr
	began := time.Now()
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("%s: %v", argv, err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode(), time.Since(began)}
}

// expect runs a command that must exit with the given status.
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
	command.Stdout = t.Output()
	command.Stderr = t.Output()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return command
}

// onTerminal runs a script on a new terminal, and then prints its exit status.
// The returned function types keys there, and waits for each text in turn.
func onTerminal(t *testing.T, script string) func(keys string, awaited ...string) {
	t.Helper()
	script = `before=$(stty -g); ` + script + `; status=$?; [ "$(stty -g)" = "$before" ] && echo "status $status, terminal restored"`
	terminal := exec.CommandContext(t.Context(), "timeout", "90", "script", "-qc", script, "/dev/null")
	keyboard, _ := terminal.StdinPipe() // These fail only after Start.
	screen, _ := terminal.StdoutPipe()
	if err := terminal.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Wait() })
	shown := bufio.NewReader(screen)
	return func(keys string, awaited ...string) {
		t.Helper()
		_, _ = io.WriteString(keyboard, keys) // A closed terminal is reported below.
		for _, text := range awaited {
			for seen := ""; !strings.HasSuffix(seen, text); {
				next, _, err := shown.ReadRune()
				if err != nil {
					t.Fatalf("the terminal never showed %q; it showed:\n%s", text, seen)
				}
				seen += string(next)
			}
		}
	}
}

// asUser returns a command line that runs as an ordinary user with no groups. Without argv, it returns only the prefix.
func asUser(uid int, argv ...string) []string {
	return append([]string{"setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), "--clear-groups"}, argv...)
}
