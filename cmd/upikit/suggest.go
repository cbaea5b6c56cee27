package main

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

// shellFor describes how to type another command that works on the same cluster as this one.
func shellFor(command *cobra.Command) suggest.Shell {
	variables := map[string]string{"state-dir": "UPIKIT_STATE_DIR", "cache-dir": "UPIKIT_CACHE_DIR"}
	var flags []suggest.Flag
	for _, name := range []string{"file", "lab", "cluster", "state-dir", "cache-dir", "kubeconfig"} {
		flag := command.Flags().Lookup(name)
		// The path of a pipe cannot be used again. The state directory has a copy of its content.
		if flag != nil && !config.IsDescriptor(flag.Value.String()) && (flag.Changed || os.Getenv(variables[name]) != "") {
			flags = append(flags, suggest.Flag{Name: name, Value: flag.Value.String(), FromEnvironment: !flag.Changed})
		}
	}
	if command.Name() == "host-event" {
		return suggest.ForReader(command.Context(), flags)
	}
	return suggest.ForCaller(command.Context(), flags)
}

// forPerson wraps a stream so that the commands suggested on it work when the user pastes them.
func (a *app) forPerson(w io.Writer) io.Writer { return ui.Output{Writer: w, Shell: a.shell} }

// showEvent shows progress. In JSON, suggested commands always keep their short form.
func (a *app) showEvent(event report.Event) {
	if !a.asJSON() {
		event = ui.CompleteCommands(event, a.shell)
	}
	a.progress.Show(event)
}

// showFailure prints an error as text. After a permission error, it also prints the command to run with sudo.
func showFailure(command *cobra.Command, failure *report.Error) {
	shell := shellFor(command)
	ui.Error(ui.Output{Writer: os.Stderr, Shell: shell}, failure)
	if os.Geteuid() != 0 && failure.Kind == report.KindHost && errors.Is(failure, fs.ErrPermission) {
		ui.Line(os.Stderr, "     To run the command as root, use `%s`.", shell.RepeatAsRoot(os.Args[1:]))
	}
}
