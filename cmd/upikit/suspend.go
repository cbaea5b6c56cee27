package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
)

func suspendCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "suspend",
		Short: "Save the memory of the nodes and turn them off",
		Long: "Pause all nodes together, save their memory to disk, and turn them off.\n" +
			"`upikit start` resumes them where they were, which is faster than a boot.\n" +
			"This requires as much free disk space as the nodes have memory.",
		Example: `  # Suspend the cluster, and resume it later
  sudo upikit suspend
  sudo upikit start`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.Suspend(ctx, a.options)
			return show(a, summary, err, ui.Stopped)
		}),
	}
}

// withColdFlag adds --cold to a command that can resume the nodes.
func withColdFlag(a *app, command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.options.Cold, "cold", false, "boot the nodes from their disks, as after a power failure, instead of resuming their saved memory")
	return command
}
