// Upikit takes an install-config.yaml to a running OKD cluster on libvirt, by the
// user-provisioned flow.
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
	// Listening for a hang-up would undo nohup, and an install outlasts many an SSH session.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// The first signal ends the command in good order, and a second ends it at once.
	context.AfterFunc(ctx, stop)

	a := &app{}
	command, err := a.root().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	failure := report.Classify(err, report.KindOther)
	switch {
	case ctx.Err() != nil:
		failure.Kind, failure.Message = report.KindInterrupted, "interrupted: "+failure.Message
	case !a.started:
		failure.Kind, failure.Remedy = report.KindUsage, "See `"+command.CommandPath()+" --help`."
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

// exitStatus ends upikit with the status of a program that it ran, which has spoken for itself.
type exitStatus int

func (exitStatus) Error() string { return "the program failed" }
