// Package systemd runs a cluster's services as a unit, ties its nodes to the host's boot and
// shutdown with another, and keeps the host awake.
package systemd

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/upikit/upikit/report"
)

// Booted says whether systemd is this host's init.
func Booted() bool {
	info, err := os.Lstat("/run/systemd/system")
	return err == nil && info.IsDir()
}

// systemctl needs no message bus when root runs it, and waits for its job.
func systemctl(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "systemctl", append([]string{"--no-ask-password"}, args...)...).CombinedOutput()
	text := strings.TrimSpace(string(out))
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", report.Errorf(report.KindHost, "systemctl %s: %w: %s", strings.Join(args, " "), err, text)
	}
	return text, nil
}

// Start starts the unit, or joins a start that systemd has under way.
func (u Unit) Start(ctx context.Context) error {
	_, err := systemctl(ctx, "start", u.Name())
	return err
}

// Stop ends the unit's process and any pending restart. It is fine if systemd does not know the unit.
func (u Unit) Stop(ctx context.Context) error {
	_, err := systemctl(ctx, "stop", u.Name())
	if err != nil && u.property(ctx, "ActiveState") == "inactive" {
		return nil
	}
	return err
}

// Active says whether the unit is started.
func (u Unit) Active(ctx context.Context) bool { return u.property(ctx, "ActiveState") == "active" }

// CheckActive is Active with an error if systemd could not be asked.
func (u Unit) CheckActive(ctx context.Context) (bool, error) {
	state, err := systemctl(ctx, "show", "--value", "--property", "ActiveState", u.Name())
	return state == "active", err
}

// Busy says whether the unit's main command has yet to end.
func (u Unit) Busy(ctx context.Context) bool { return u.property(ctx, "SubState") == "running" }

// Restarts counts how often systemd has started the process again.
func (u Unit) Restarts(ctx context.Context) int {
	count, _ := strconv.Atoi(u.property(ctx, "NRestarts"))
	return count
}

// LastWords is the end of the unit's journal.
func (u Unit) LastWords(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, "journalctl", "--unit", u.Name(), "--lines", "8", "--output", "cat", "--no-pager").Output()
	return strings.TrimSpace(string(out))
}

func (u Unit) property(ctx context.Context, name string) string {
	value, _ := systemctl(ctx, "show", "--value", "--property", name, u.Name())
	return value
}
