package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/upikit/upikit/report"
)

// command runs upikit with `-o json`. It returns the standard output even after a failure.
type command func(ctx context.Context, args ...string) ([]byte, error)

// runJSON runs a command and decodes its JSON output.
func runJSON[T any](ctx context.Context, upikit command, args ...string) (document T, err error) {
	out, err := upikit(ctx, args...)
	if malformed := json.Unmarshal(out, &document); err == nil && malformed != nil {
		err = fmt.Errorf("parse the output of `upikit %s`: %w", strings.Join(args, " "), malformed)
	}
	return document, err
}

// binary runs the installed upikit program, as a user would.
type binary struct {
	path, file string
	progress   io.Writer
}

func (b binary) run(ctx context.Context, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	process := exec.CommandContext(ctx, b.path, append([]string{"--output", "json", "--file", b.file}, args...)...)
	process.Stdout = &stdout
	// In its own process group, upikit gets only our signal and not the terminal's too, so it shuts down cleanly.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	stderr, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	details := b.relayEvents(stderr)
	err = process.Wait()
	if err == nil {
		return stdout.Bytes(), nil
	}
	var failure struct{ Error *report.Error }
	if json.Unmarshal(stdout.Bytes(), &failure) == nil && failure.Error != nil {
		details = strings.Join([]string{failure.Error.Message, formatFindings(failure.Error.Findings), failure.Error.Remedy}, "\n")
	}
	return stdout.Bytes(), fmt.Errorf("`upikit %s`: %w\n%s", strings.Join(args, " "), err, strings.TrimSpace(details))
}

// relayEvents prints events as they arrive. It returns the lines that are not events, such as oc's errors.
func (b binary) relayEvents(stderr io.Reader) string {
	var rest strings.Builder
	for reader := bufio.NewReader(stderr); ; {
		line, err := reader.ReadBytes('\n')
		var event report.Event
		if json.Unmarshal(line, &event) != nil {
			rest.Write(line)
		} else if text := formatEvent(event); text != "" {
			fmt.Fprintln(b.progress, event.Time.Local().Format(time.TimeOnly), sanitize(text))
		}
		if err != nil {
			return rest.String()
		}
	}
}

func formatEvent(event report.Event) string {
	switch {
	case event.Step != nil:
		return fmt.Sprintf("%s: %s", event.Step.ID, event.Step.State)
	case event.Type == report.EventFinding && event.Finding != nil:
		return event.Finding.String()
	default:
		return event.Message
	}
}

func formatFindings(findings []report.Finding) string {
	var lines []string
	for _, finding := range findings {
		lines = append(append(lines, finding.String()), finding.Evidence...)
	}
	return strings.Join(lines, "\n")
}
