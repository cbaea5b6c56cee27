package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func upgradeCommand(a *app) *cobra.Command {
	var options cluster.UpgradeOptions
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Upgrade the cluster to a newer release, after a snapshot",
		Long: `Upgrade the cluster in place, one minor version at a time. upikit shows the path
and what blocks it, takes a snapshot, and follows the upgrade until every node
is updated. To go back, restore the snapshot.

Run the command again to continue after an interrupt, or to follow an upgrade
that you started with oc. --yes confirms only the upgrade itself. It does not
acknowledge an admin gate, and does not allow an unverified release.`,
		Example: `  # Show the path and what blocks it
  sudo upikit upgrade --dry-run

  # Upgrade to the newest stable release that one hop reaches
  sudo upikit upgrade

  # Upgrade to the newest stable release of 4.21, in several hops if necessary
  sudo upikit upgrade --to 4.21`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if a.interactive() {
				options.Ask = func(question string) error {
					if !ui.Confirm(ctx, os.Stdin, os.Stderr, question) {
						return report.Errorf(report.KindInterrupted, "cancelled; this upgrade was not requested")
					}
					return nil
				}
			}
			result, err := cluster.Upgrade(ctx, a.options, options)
			return show(a, result, err, ui.Upgrade)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.To, "to", "", "upgrade to `RELEASE`: a release, a minor version such as 4.21, or stable")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the path and what blocks it, and change nothing")
	flags.BoolVar(&options.Memory, "memory", false, "save the nodes' memory in the snapshot, instead of shutting them down")
	flags.BoolVar(&options.NoSnapshot, "no-snapshot", false, "take no snapshot; you then cannot go back")
	flags.StringSliceVar(&options.Acknowledge, "acknowledge", nil, "acknowledge the admin gate named `GATE`; you can repeat this flag")
	flags.BoolVar(&options.AllowUnverified, "allow-unverified", false, "force the upgrade if the cluster cannot verify the release's signature")
	completeFlag(command, "to", fixed("stable"))
	a.skipCheckFlag(command)
	return command
}
