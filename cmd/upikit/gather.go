package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
)

func (a *app) gatherCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "gather",
		Short: "Collect logs and state into an archive for a bug report",
		Long:  `Collect logs and state into one archive for a bug report. Secrets are redacted.`,
		Example: `  # Write the archive to the current directory
  sudo upikit gather

  # Choose the file name
  sudo upikit gather --out bug-report.tar.gz`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if info, err := os.Lstat(out); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
				if err := a.confirm(ctx, "Replace "+out+"?"); err != nil {
					return err
				}
			}
			bundle, err := cluster.Gather(ctx, a.options, out)
			return show(a, bundle, err, ui.Bundle)
		}),
	}
	command.Flags().StringVar(&out, "out", "", "write the archive to `PATH`, a file or a directory (default ./upikit-CLUSTER-TIME.tar.gz)")
	return command
}
