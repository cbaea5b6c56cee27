package main

import (
	"context"
	"io"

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
	restart := a.converging(&cobra.Command{Use: "restart NODE", Short: "Shut one node down and start it again, which applies its new size", Args: oneNode},
		func(ctx context.Context, args []string) (report.Summary, error) {
			return cluster.RestartNode(ctx, a.options, args[0])
		})
	restart.ValidArgsFunction = firstArgument(func() []string { return a.namesOf(report.RoleMaster, report.RoleWorker) })
	return parent("node", "Add, remove and restart nodes", add, remove, restart)
}

func (a *app) adoptCommand() *cobra.Command {
	return &cobra.Command{
		Use: "adopt", Short: "Make the state file match the nodes' disks, after a conflict", Args: cobra.NoArgs,
		Long: "Keep the nodes' disks as they are now, and change the state file to match them.\n" +
			"Use it after state.json was restored from an older backup, after a snapshot made with virsh, or to go on without a lost disk.\n" +
			"It says what it found and what would be lost, asks, and shuts the nodes down.",
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.Adopt(ctx, a.options)
			return show(a, summary, err, func(out io.Writer, s report.Summary) {
				if s.Changed {
					ui.Advice(out, "The state of cluster %s now matches its disks. `upikit up` starts it.", s.Cluster)
				} else {
					ui.Line(out, "The state of cluster %s already matches its disks; nothing was changed.", s.Cluster)
				}
			})
		}),
	}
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
