package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func oneNode(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one node, such as control0; `upikit status` lists them")
	}
	return nil
}

func (a *app) sshCommand() *cobra.Command {
	var terminal bool
	command := &cobra.Command{
		Use: "ssh NODE [-- COMMAND]", Short: "Open a shell on a node, or run a command there",
		ValidArgsFunction: firstArgument(a.nodeNames),
		Example:           "  upikit ssh bootstrap\n  upikit ssh control0 -- sudo crictl ps",
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case len(args) <= 1:
				return oneNode(command, args)
			case command.ArgsLenAtDash() != 1:
				return errors.New("put -- between the node and the command, so that the command keeps its flags")
			}
			return nil
		},
		RunE: a.action(func(ctx context.Context, args []string) error {
			a.progress.Close()
			shell := remote.Shell{Command: strings.Join(args[1:], " "), In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
			shell.Terminal = terminal || shell.Command == "" && ui.IsTerminal(os.Stdin)
			status, err := cluster.SSH(ctx, a.options, args[0], shell, a.askPassphrase(ctx))
			if status != 0 {
				return exitStatus(status)
			}
			return err
		}),
	}
	command.Flags().BoolVarP(&terminal, "tty", "t", false, "give the command a terminal, as top needs")
	return command
}

func (a *app) askPassphrase(ctx context.Context) cluster.AskPassphrase {
	if !a.interactive() {
		return nil
	}
	return func(path string) ([]byte, error) { return ui.Passphrase(ctx, os.Stdin, os.Stderr, path) }
}

func (a *app) consoleCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "console NODE", Short: "Attach to a node's serial console; Ctrl-] leaves", Args: oneNode,
		ValidArgsFunction: firstArgument(a.nodeNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if !ui.IsTerminal(os.Stdin) {
				return report.Errorf(report.KindUsage, "the console needs a terminal").WithRemedy("`upikit logs NODE --follow` prints what it shows.")
			}
			a.progress.Close()
			ui.Line(os.Stderr, "Attaching to the console of %s. Enter brings a prompt; Ctrl-] leaves.", args[0])
			defer fmt.Fprintln(os.Stderr)
			return ui.Attach(ctx, os.Stdin, func(ctx context.Context, keys io.Reader) error {
				return cluster.Console(ctx, a.options, args[0], force, keys, os.Stdout)
			})
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "take the console from whoever has it open")
	return command
}

func (a *app) logsCommand() *cobra.Command {
	var query cluster.LogQuery
	command := &cobra.Command{
		Use: "logs NODE|services", Short: "Print a node's serial log or journal, or the services' log, without secrets", Args: oneNode,
		Example:           "  upikit logs control0 --tail 50\n  upikit logs bootstrap --unit bootkube --follow",
		ValidArgsFunction: firstArgument(func() []string { return append(a.nodeNames(), cluster.ServicesLog) }),
	}
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		query.Node, query.Ask = args[0], a.askPassphrase(ctx)
		query.Journal = query.Journal || len(query.Units) > 0
		switch {
		case !command.Flags().Changed("tail"):
			query.Tail = -1
		case query.Tail < 0:
			return report.Errorf(report.KindUsage, "--tail cannot be negative").WithRemedy("Leave it off for the whole log.")
		}
		if query.Journal && query.Node == cluster.ServicesLog {
			return report.Errorf(report.KindUsage, "--journal and --unit are for a node").WithRemedy("The services have one log: leave them off.")
		}
		a.progress.Close()
		if err := cluster.Logs(ctx, a.options, query, a.printLogLine); !query.Follow || ctx.Err() == nil {
			return err
		}
		return nil // Ctrl-C or --timeout is how following ends.
	})
	flags := command.Flags()
	flags.BoolVar(&query.Follow, "follow", false, "go on printing new lines")
	flags.IntVarP(&query.Tail, "tail", "n", 0, "start this many lines from the end (default all)")
	flags.BoolVar(&query.Journal, "journal", false, "the journal, over SSH, instead of the serial log")
	flags.StringArrayVarP(&query.Units, "unit", "u", nil, "only this unit's part of the journal; may be repeated")
	return command
}

func (a *app) printLogLine(line string) error {
	if a.asJSON() {
		return json.NewEncoder(os.Stdout).Encode(struct {
			Line string `json:"line"`
		}{line})
	}
	_, err := fmt.Println(line)
	return err
}
