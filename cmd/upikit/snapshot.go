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
	create := &cobra.Command{
		Use: "create NAME", Short: "Shut the nodes down, freeze every disk, and start them again", Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			summary, err := cluster.CreateSnapshot(ctx, a.options, args[0])
			return show(a, summary, err, func(out io.Writer, _ report.Summary) {
				ui.Advice(out, "Snapshot %s is made. `upikit snapshot restore %[1]s` goes back to it.", args[0])
			})
		}),
	}
	list := &cobra.Command{
		Use: "list", Short: "List the cluster's snapshots", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			snapshots, err := cluster.Snapshots(ctx, a.options)
			return show(a, snapshots, err, ui.Snapshots)
		}),
	}
	restore := a.converging(&cobra.Command{Use: "restore NAME", Short: "Take the whole cluster back to a snapshot, and start it", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, args []string) (report.Summary, error) {
			return cluster.RestoreSnapshot(ctx, a.options, args[0])
		})
	remove := &cobra.Command{
		Use: "delete NAME", Short: "Delete a snapshot, and free its space", Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			summary, err := cluster.DeleteSnapshot(ctx, a.options, args[0])
			return show(a, summary, err, func(out io.Writer, _ report.Summary) { ui.Line(out, "Snapshot %s is deleted.", args[0]) })
		}),
	}
	restore.ValidArgsFunction = firstArgument(a.snapshotNames)
	remove.ValidArgsFunction = restore.ValidArgsFunction
	return parent("snapshot", "Save the whole cluster at one point, and go back to it", create, list, restore, remove)
}
