package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

// withSummary makes the command run do, which must leave the cluster running, and then print the same summary as `up`.
func (a *app) withSummary(command *cobra.Command, do func(ctx context.Context, args []string) (report.Summary, error)) *cobra.Command {
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		summary, err := do(ctx, args)
		return show(a, summary, err, ui.Installed)
	})
	return command
}

// parent returns a command that only groups subcommands. Its help shows the first example of each one.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	var examples []string
	for _, child := range commands {
		first, _, _ := strings.Cut(child.Example, "\n\n")
		examples = append(examples, first)
	}
	command := &cobra.Command{
		Use:     use,
		Short:   short,
		Example: strings.Join(examples, "\n\n"),
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}

func (a *app) stopCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "stop",
		Short: "Shut down the cluster",
		Long: "Shut down the cluster, and show how long it can stay off.\n" +
			"Run `upikit start` to start it again.",
		Example: `  # Shut down the nodes gracefully
  sudo upikit stop

  # Power off the nodes immediately
  sudo upikit stop --force`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.Stop(ctx, a.options, force)
			return show(a, summary, err, ui.Stopped)
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "power off the nodes instead of shutting them down gracefully, and discard the memory of a suspended cluster")
	return command
}

func (a *app) startCommand() *cobra.Command {
	return a.withSummary(&cobra.Command{
		Use:   "start",
		Short: "Start or resume a cluster and wait until it is healthy",
		Example: `  # Start the cluster
  sudo upikit start

  # Start the cluster named okd, and wait for at most 30 minutes
  sudo upikit start --cluster okd --timeout 30m`,
		Args: cobra.NoArgs,
	},
		func(ctx context.Context, _ []string) (report.Summary, error) { return cluster.Start(ctx, a.options) })
}

func (a *app) rebuildCommand() *cobra.Command {
	command := a.withSummary(&cobra.Command{
		Use:   "rebuild",
		Short: "Reinstall the cluster and delete all data on its nodes",
		Long: "Reinstall the cluster with the same name, addresses and release. All data on the\n" +
			"nodes is deleted, but snapshots are kept. Use --release to change the release.\n" +
			"\n" +
			"Before it deletes anything, upikit downloads the release, renders the Ignition\n" +
			"files and checks the host. If there is no cluster, this is the same as\n" +
			"`upikit up`.",
		Example: `  # Reinstall the same release
  sudo upikit rebuild

  # Reinstall with another release
  sudo upikit rebuild --release ` + release.Example,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, _ []string) (report.Summary, error) { return cluster.Rebuild(ctx, a.options) })
	a.skipCheckFlag(command)
	return command
}

func (a *app) nodeCommand() *cobra.Command {
	var count int
	var pool string
	add := a.withSummary(&cobra.Command{
		Use:   "add",
		Short: "Add worker nodes",
		Example: `  # Add one worker
  sudo upikit node add

  # Add two workers
  sudo upikit node add --count 2

  # Add a worker to the pool infra, which is under pools in lab.yaml
  sudo upikit node add --pool infra`,
		Args: cobra.NoArgs,
	},
		func(ctx context.Context, _ []string) (report.Summary, error) {
			return cluster.AddPoolNodes(ctx, a.options, pool, count)
		})
	add.Flags().IntVar(&count, "count", 1, "number of workers to add")
	add.Flags().StringVar(&pool, "pool", "", "add the workers to the pool `NAME`")
	a.skipCheckFlag(add)
	remove := a.withSummary(&cobra.Command{
		Use:   "remove NODE",
		Short: "Drain and delete a worker node",
		Long: `Drain a worker node, and delete its VM and its disks. All data on the node is
lost, including the persistent volumes that are stored on it.`,
		Example: `  sudo upikit node remove compute1`,
		Args:    oneNode,
	},
		func(ctx context.Context, args []string) (report.Summary, error) {
			return cluster.RemoveNode(ctx, a.options, args[0])
		})
	remove.ValidArgsFunction = firstArgument(a.workerNames)
	restart := a.withSummary(&cobra.Command{
		Use:   "restart NODE",
		Short: "Restart a node and apply its new size and devices",
		Example: `  # Apply a change to the memory or CPUs of compute0 in lab.yaml
  sudo upikit node restart compute0`,
		Args: oneNode,
	},
		func(ctx context.Context, args []string) (report.Summary, error) {
			return cluster.RestartNode(ctx, a.options, args[0])
		})
	a.skipCheckFlag(restart)
	restart.ValidArgsFunction = firstArgument(func() []string { return a.namesOf(report.RoleMaster, report.RoleWorker) })
	return parent("node", "Add, remove and restart nodes", add, remove, restart)
}

func (a *app) adoptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "adopt",
		Short: "Update the state file to match the nodes' disks",
		Long: `Keep the nodes' disks as they are now, and update the state file to match them.
Use this command to resolve a conflict: after you restored state.json from an
older backup, after you created a snapshot with virsh, or to continue without a
disk that is lost.

upikit shows what it found and what would be lost, asks for confirmation, and
shuts down the nodes.`,
		Example: `  sudo upikit adopt`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.Adopt(ctx, a.options)
			return show(a, summary, err, func(out io.Writer, s report.Summary) {
				if s.Changed {
					ui.Advice(out, "The state of cluster %s now matches its disks. Run `upikit up` to start it.", s.Cluster)
				} else {
					ui.Line(out, "The state of cluster %s already matches its disks; nothing was changed.", s.Cluster)
				}
			})
		}),
	}
}

func (a *app) hostEventCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "host-event boot|shutdown",
		Short:     "Handle a boot or shutdown of the host (run by systemd)",
		Example:   `  sudo upikit host-event boot --cluster okd`,
		Hidden:    true,
		ValidArgs: []string{"boot", "shutdown"}, Args: cobra.MatchAll(oneArgument, cobra.OnlyValidArgs),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if args[0] == "boot" {
				return cluster.HostBoot(ctx, a.options)
			}
			return cluster.HostShutdown(ctx, a.options)
		}),
	}
}
