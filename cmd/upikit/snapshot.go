package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) snapshotCommand() *cobra.Command {
	var memory bool
	create := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a snapshot of the whole cluster",
		Long: `Shut down the nodes, create a snapshot of every disk, and start the nodes again.

With --memory, pause the nodes instead, and save their memory too. A restore
then resumes the nodes, which is faster than a boot.`,
		Example: `  sudo upikit snapshot create clean

  # Include the memory, for a faster restore
  sudo upikit snapshot create warm --memory`,
		Args: oneArgument,
		RunE: a.action(func(ctx context.Context, args []string) error {
			createSnapshot := cluster.CreateSnapshot
			if memory {
				createSnapshot = cluster.CreateMemorySnapshot
			}
			summary, err := createSnapshot(ctx, a.options, args[0])
			return show(a, summary, err, func(out io.Writer, _ report.Summary) {
				ui.Advice(out, "Created snapshot %s. To restore it, run `upikit snapshot restore %[1]s`.", args[0])
			})
		}),
	}
	create.Flags().BoolVar(&memory, "memory", false, "also save the memory of the nodes, instead of shutting them down")
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the snapshots of the cluster",
		Example: `  upikit snapshot list`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			snapshots, err := cluster.Snapshots(ctx, a.options)
			return show(a, snapshots, err, ui.Snapshots)
		}),
	}
	restore := a.withSummary(&cobra.Command{
		Use:   "restore NAME",
		Short: "Restore the cluster from a snapshot and start it",
		Long: `Restore the cluster from a snapshot and start it. All changes since the snapshot
was created are lost, including the data on the nodes and any nodes added later.
To keep the current state, create another snapshot first.

If the snapshot includes the memory, the nodes resume where they were.`,
		Example: `  sudo upikit snapshot restore clean`,
		Args:    oneArgument,
	},
		func(ctx context.Context, args []string) (report.Summary, error) {
			return cluster.RestoreSnapshot(ctx, a.options, args[0])
		})
	remove := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a snapshot and free its disk space",
		Long: `Delete a snapshot and free its disk space. You cannot restore it afterwards.
The cluster's current data and its other snapshots are kept.`,
		Example: `  sudo upikit snapshot delete clean`,
		Args:    oneArgument,
		RunE: a.action(func(ctx context.Context, args []string) error {
			summary, err := cluster.DeleteSnapshot(ctx, a.options, args[0])
			return show(a, summary, err, func(out io.Writer, _ report.Summary) { ui.Line(out, "Deleted snapshot %s.", args[0]) })
		}),
	}
	restore.ValidArgsFunction = firstArgument(a.snapshotNames)
	remove.ValidArgsFunction = restore.ValidArgsFunction
	return parent("snapshot", "Create, list, restore and delete snapshots of the cluster", create, list, withColdFlag(a, restore), remove)
}
