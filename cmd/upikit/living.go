package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

// converging is a command that ends with the cluster up.
func (a *app) converging(command *cobra.Command, do func(ctx context.Context, args []string) (report.Summary, error)) *cobra.Command {
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		summary, err := do(ctx, args)
		return show(a, summary, err, ui.Installed)
	})
	return command
}

// parent is a command that only has others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(commands...)
	return command
}

func (a *app) stopCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "stop", Short: "Shut the cluster down, and say until when it can stay off", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.Stop(ctx, a.options, force)
			return show(a, summary, err, ui.Stopped)
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "cut the nodes' power instead of asking them to shut down")
	return command
}

func (a *app) startCommand() *cobra.Command {
	return a.converging(&cobra.Command{Use: "start", Short: "Start a stopped cluster, and wait until it is healthy", Args: cobra.NoArgs},
		func(ctx context.Context, _ []string) (report.Summary, error) { return cluster.Start(ctx, a.options) })
}

func (a *app) rebuildCommand() *cobra.Command {
	command := a.converging(&cobra.Command{
		Use: "rebuild", Short: "Install the cluster anew, with the same name, addresses and release", Args: cobra.NoArgs,
		Long: "Install the cluster anew. It fetches, renders and checks the host before it deletes anything, and keeps the snapshots.\n" +
			"--release moves to another release. Where there is no cluster it is `up`.",
	}, func(ctx context.Context, _ []string) (report.Summary, error) { return cluster.Rebuild(ctx, a.options) })
	a.skipCheckFlag(command)
	return command
}

func (a *app) nodeCommand() *cobra.Command {
	var count int
	add := a.converging(&cobra.Command{Use: "add", Short: "Add workers", Args: cobra.NoArgs},
		func(ctx context.Context, _ []string) (report.Summary, error) {
			return cluster.AddNodes(ctx, a.options, count)
		})
	add.Flags().IntVar(&count, "count", 1, "how many")
	a.skipCheckFlag(add)
	remove := a.converging(&cobra.Command{Use: "remove NODE", Short: "Drain a worker and delete it", Args: oneNode},
		func(ctx context.Context, args []string) (report.Summary, error) {
			return cluster.RemoveNode(ctx, a.options, args[0])
		})
	remove.ValidArgsFunction = firstArgument(a.workerNames)
	return parent("node", "Add and remove workers", add, remove)
}

func (a *app) hostEventCommand() *cobra.Command {
	return &cobra.Command{
		Use: "host-event boot|shutdown", Short: "What the power unit runs", Hidden: true,
		ValidArgs: []string{"boot", "shutdown"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if args[0] == "boot" {
				return cluster.HostBoot(ctx, a.options)
			}
			return cluster.HostShutdown(ctx, a.options)
		}),
	}
}
