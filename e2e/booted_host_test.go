package e2e

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/testenv"
)

// withBootedHost runs the calling test again, with a host VM that booted/run has started.
// It returns true in that inner run. In the outer run it returns false, and the test must return.
func withBootedHost(t *testing.T) bool {
	t.Helper()
	if os.Getenv("UPIKIT_BOOTED_DIR") != "" {
		return true
	}
	testenv.Program(t, "qemu-system-x86_64")
	command := exec.CommandContext(t.Context(), "./booted/run", os.Args[0], "-test.v", "-test.timeout", "60m", "-test.run", "^"+t.Name()+"$")
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	var out bytes.Buffer
	command.Stdout = io.MultiWriter(&out, t.Output())
	command.Stderr = command.Stdout
	err := command.Run()
	if err != nil || !strings.Contains(out.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the test did not pass on the booted host: %v", err)
	}
	return false
}

// bootedHost types commands as the host's ordinary user, and remembers which ones upikit has suggested.
type bootedHost struct {
	// pasted has an entry for each suggested command, which is true once it has been run.
	pasted map[string]bool
}

// try runs a command in the user's home. It returns stdout and stderr together, and the status.
func (h *bootedHost) try(t *testing.T, script string) (string, int) {
	t.Helper()
	r := try(t, "on-host", "exec 2>&1; "+script)
	t.Logf("$ %s\n%s%s(status %d after %s)", script, r.stdout, r.stderr, r.status, r.took.Round(time.Second))
	console, _ := os.ReadFile(os.Getenv("UPIKIT_BOOTED_DIR") + "/console.log")
	if bytes.Contains(console, []byte("Kernel panic")) {
		t.Fatalf("the host's kernel has panicked:\n%s", console)
	}
	return r.stdout, r.status
}

// run runs a command that should succeed. A boot takes minutes, so a failure does not end the test.
func (h *bootedHost) run(t *testing.T, script string) string {
	t.Helper()
	out, status := h.try(t, script)
	if status != 0 {
		t.Errorf("%s: status %d", script, status)
	}
	return out
}

// waitFor repeats a command until it succeeds, for up to five minutes.
func (h *bootedHost) waitFor(t *testing.T, script string) {
	t.Helper()
	h.run(t, "until "+script+"; do ((SECONDS < 300)) || exit 1; sleep 3; done")
}

// suggestions returns the commands that are between backticks in upikit's output, and remembers them.
func (h *bootedHost) suggestions(output string) []string {
	isCommand := regexp.MustCompile(`^(sudo|virsh|journalctl|systemctl|\S*upikit) `)
	var commands []string
	for line := range strings.Lines(output) {
		// An error names the command that has failed. Its remedy is on the next line.
		if strings.HasPrefix(line, "upikit: ") {
			continue
		}
		for _, quoted := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(line, -1) {
			// Progress lines name `upikit serve` as something that upikit runs itself.
			if command := quoted[1]; isCommand.MatchString(command) && command != "upikit serve" {
				commands = append(commands, command)
				h.remember(command)
			}
		}
	}
	return commands
}

func (h *bootedHost) remember(command string) {
	if _, known := h.pasted[command]; !known {
		h.pasted[command] = false
	}
}

// suggested returns the first suggested command that contains the word.
func (h *bootedHost) suggested(t *testing.T, output, word string) string {
	t.Helper()
	for _, command := range h.suggestions(output) {
		if strings.Contains(command+" ", " "+word+" ") {
			h.pasted[command] = true
			return command
		}
	}
	t.Fatalf("no command with %q is suggested in:\n%s", word, output)
	return ""
}

// paste runs the first suggested command that contains the word.
func (h *bootedHost) paste(t *testing.T, output, word string) string {
	t.Helper()
	return h.run(t, h.suggested(t, output, word))
}

// runUntil runs a command on a terminal, answers yes to its question, and presses Ctrl-C when it has printed
// the text. It is for commands that then wait for the API, which these nodes never serve.
func (h *bootedHost) runUntil(t *testing.T, command, text string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	// ssh has no terminal here to copy settings from, so Ctrl-C is off until stty turns it on.
	terminal := exec.CommandContext(ctx, "on-host", "-tt", "stty sane; "+command)
	terminal.Env = append(os.Environ(), "TERM=dumb")
	keyboard, _ := terminal.StdinPipe() // These fail only after Start.
	screen, _ := terminal.StdoutPipe()
	if err := terminal.Start(); err != nil {
		t.Fatal(err)
	}
	var shown []byte
	reached := false
	for reader := bufio.NewReader(screen); ; {
		next, err := reader.ReadByte()
		if err != nil {
			break
		}
		shown = append(shown, next)
		if bytes.HasSuffix(shown, []byte("[y/N] ")) {
			_, _ = io.WriteString(keyboard, "y\n") // A closed terminal is reported below.
		}
		if !reached && bytes.HasSuffix(shown, []byte(text)) {
			reached = true
			_, _ = io.WriteString(keyboard, "\x03")
		}
	}
	_ = terminal.Wait() // An interrupted command fails.
	t.Logf("$ %s\n%s", command, shown)
	if !reached {
		t.Errorf("%s exited before it printed %q", command, text)
	}
	return string(shown)
}

// reboot restarts the host through systemd, and waits until it has booted again.
func (h *bootedHost) reboot(t *testing.T) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := run(t, "on-host", bootID)
	h.try(t, "sudo systemctl reboot") // The connection may close first.
	began := time.Now()
	eventually(t, "the host to boot again", func() bool {
		time.Sleep(3 * time.Second)
		r := try(t, "on-host", bootID)
		return r.status == 0 && strings.TrimSpace(r.stdout) != before
	})
	t.Logf("the reboot took %s", time.Since(began).Round(time.Second))
	h.run(t, "systemctl is-system-running --wait || { systemctl --failed; false; }")
}
