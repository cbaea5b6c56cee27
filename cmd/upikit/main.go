// Upikit installs an OKD cluster on libvirt from an install-config.yaml, using
// user-provisioned infrastructure (UPI).
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func main() { os.Exit(run()) }

func run() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Do not handle SIGHUP under nohup, because an install often takes longer than the SSH session lasts.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// The first signal stops the command gracefully. A second signal kills it immediately.
	context.AfterFunc(ctx, stop)

	a := &app{}
	root := a.root()
	addBuiltinCommands(root)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	failure := report.Classify(err, report.KindOther)
	switch {
	case ctx.Err() != nil:
		failure.Kind = report.KindInterrupted
		failure.Message = "interrupted: " + failure.Message
	case !a.started:
		failure = usageError(command, failure)
	}
	if a.asJSON() {
		_ = ui.JSON(os.Stdout, struct {
			Error *report.Error `json:"error"`
		}{failure})
	} else {
		showFailure(command, failure)
	}
	return failure.Kind.ExitCode()
}

// exitStatus is an error that makes upikit exit with this code and print no message.
// It is used when the command, or a program that it ran, has already printed its result.
type exitStatus int

func (exitStatus) Error() string { return "the program failed" }
