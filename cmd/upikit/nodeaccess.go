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
		return errors.New("specify exactly one node, such as control0; run `upikit status` to list the nodes")
	}
	return nil
}

func (a *app) sshCommand() *cobra.Command {
	var terminal bool
	command := &cobra.Command{
		Use:   "ssh NODE [-- COMMAND]",
		Short: "Open a shell or run a command on a node",
		Example: `  # Open a shell on the bootstrap node
  upikit ssh bootstrap

  # List the containers on control0
  upikit ssh control0 -- sudo crictl ps

  # Run a command that needs a terminal
  upikit ssh control0 --tty -- top`,
		ValidArgsFunction: firstArgument(a.nodeNames),
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case len(args) <= 1:
				return oneNode(command, args)
			case command.ArgsLenAtDash() != 1:
				return errors.New("put -- between the node and the command, so that upikit does not parse the command's flags")
			}
			return nil
		},
		RunE: a.action(func(ctx context.Context, args []string) error {
			a.progress.Close()
			shell := remote.Shell{Command: strings.Join(args[1:], " "), In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
			shell.Terminal = terminal || (shell.Command == "" && ui.IsTerminal(os.Stdin))
			status, err := cluster.SSH(ctx, a.options, args[0], shell, a.askPassphrase(ctx))
			if status != 0 {
				return exitStatus(status)
			}
			return err
		}),
	}
	command.Flags().BoolVarP(&terminal, "tty", "t", false, "allocate a terminal, for interactive commands such as top")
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
		Use:   "console NODE",
		Short: "Attach to the serial console of a node",
		Long:  `Attach to the serial console of a node. Press Ctrl-] to detach.`,
		Example: `  # Attach to the console of control0
  sudo upikit console control0

  # Attach even if another session has the console open
  sudo upikit console control0 --force`,
		Args:              oneNode,
		ValidArgsFunction: firstArgument(a.nodeNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if !ui.IsTerminal(os.Stdin) {
				return report.Errorf(report.KindUsage, "the console requires a terminal").
					WithRemedy("Run `upikit logs NODE --follow` to see the console output.")
			}
			a.progress.Close()
			ui.Line(os.Stderr, "Attaching to the console of %s. Press Enter to get a prompt. Press Ctrl-] to detach.", args[0])
			defer fmt.Fprintln(os.Stderr)
			return ui.Attach(ctx, os.Stdin, func(ctx context.Context, keys io.Reader) error {
				return cluster.Console(ctx, a.options, args[0], force, keys, os.Stdout)
			})
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "disconnect any other session that has the console open")
	return command
}

func (a *app) logsCommand() *cobra.Command {
	var query cluster.LogQuery
	command := &cobra.Command{
		Use:   "logs NODE|services",
		Short: "Print the logs of a node or of the services",
		Long: `Print the serial log or the journal of a node, or the log of the services (DNS,
the load balancer and the Ignition server). Secrets are redacted.`,
		Example: `  # Print the last 50 lines of the serial log of control0
  sudo upikit logs control0 --tail 50

  # Follow the journal of bootkube on the bootstrap node
  sudo upikit logs bootstrap --unit bootkube --follow

  # Print the log of the services
  sudo upikit logs services`,
		Args:              oneNode,
		ValidArgsFunction: firstArgument(func() []string { return append(a.nodeNames(), cluster.ServicesLog) }),
	}
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		query.Node = args[0]
		query.Ask = a.askPassphrase(ctx)
		query.Journal = query.Journal || len(query.Units) > 0
		switch {
		case !command.Flags().Changed("tail"):
			query.Tail = -1
		case query.Tail < 0:
			return report.Errorf(report.KindUsage, "--tail cannot be negative").WithRemedy("Omit --tail to print the whole log.")
		}
		if query.Journal && query.Node == cluster.ServicesLog {
			return report.Errorf(report.KindUsage, "--journal and --unit can be used only with a node").
				WithRemedy("Omit these flags to print the log of the services.")
		}
		a.progress.Close()
		if err := cluster.Logs(ctx, a.options, query, a.printLogLine); !query.Follow || ctx.Err() == nil {
			return err
		}
		return nil // Ctrl-C or --timeout is the normal way to end --follow.
	})
	flags := command.Flags()
	flags.BoolVar(&query.Follow, "follow", false, "keep printing new lines")
	flags.IntVarP(&query.Tail, "tail", "n", 0, "print only the last `N` lines (default all)")
	flags.BoolVar(&query.Journal, "journal", false, "read the journal over SSH instead of the serial log")
	flags.StringArrayVarP(&query.Units, "unit", "u", nil, "print only the journal of the systemd unit `UNIT`; can be repeated")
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
