package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/config/sizing"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) upCommand() *cobra.Command {
	var pace cluster.UpOptions
	var stepwise bool
	command := &cobra.Command{
		Use:   "up",
		Short: "Install the cluster, or resume or repair an install",
		Long: "Install the cluster. Each step first checks whether it is already done, so you\n" +
			"can run `upikit up` again to resume after a failure or an interrupt.\n" +
			"If you removed workers or extra disks from the configuration, upikit asks for\n" +
			"confirmation, and then deletes them with their data.\n" +
			"\n" +
			"These are the steps, in order. Some run only if the cluster needs them." + "\n\n" +
			ui.Wrap("  "+strings.Join(cluster.StepIDs(), ", "), "  ") + "\n\n" +
			"Run `upikit explain` to see what each step does.",
		Example: `  # Install the cluster that ./install-config.yaml describes
  sudo upikit up

  # Stop after the manifests are written, so that you can edit them
  sudo upikit up --until manifests

  # Pause before each step
  sudo upikit up --step

  # Install a specific release
  sudo upikit up --release ` + release.Example,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if stepwise && !a.interactive() {
				return report.Errorf(report.KindUsage, "--step requires a terminal").WithRemedy("In a script, use --until STEP instead.")
			} else if stepwise {
				a.plainProgress()
				pace.Pause = a.pause
			}
			summary, err := cluster.Up(ctx, a.options, pace)
			if errors.Is(err, cluster.ErrNothingHere) && a.interactive() {
				if err := a.offerInit(ctx, err); err != nil {
					return err
				}
				summary, err = cluster.Up(ctx, a.options, pace)
			}
			return show(a, summary, err, ui.Installed)
		}),
	}
	command.Flags().BoolVar(&stepwise, "step", false, "pause before each step and explain it")
	command.Flags().StringVar(&pace.Until, "until", "", "stop after `STEP`")
	completeFlag(command, "until", cluster.StepIDs)
	a.skipCheckFlag(command)
	return withColdFlag(a, command)
}

// offerInit asks whether to create the files for a cluster that fits on the host, and creates them. If none fits or the
// user says no, it returns declined.
func (a *app) offerInit(ctx context.Context, declined error) error {
	request := cluster.InitOptions{Size: cluster.SizeAuto}
	size, err := cluster.ChooseSize(a.options, request)
	if err != nil {
		return declined
	}
	question := fmt.Sprintf("No install-config.yaml was found. This host has room for %s (%s of memory). Create the files and install that cluster?",
		size, sizing.GiB(size.PeakMiB()))
	if a.confirm(ctx, question) != nil {
		return declined
	}
	result, err := cluster.Init(ctx, a.options, request)
	written{result.Files}.print(os.Stderr)
	return err
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the status of the services, nodes and operators",
		Example: `  # Show the status of the cluster
  sudo upikit status

  # Show the status of the cluster named okd, as JSON
  sudo upikit status --cluster okd --output json`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			status, err := cluster.Status(ctx, a.options)
			return show(a, status, err, ui.Status)
		}),
	}
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the clusters on this host",
		Example: `  upikit list`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			clusters, err := cluster.List(ctx, a.options)
			return show(a, clusters, err, ui.Clusters)
		}),
	}
}

func (a *app) destroyCommand() *cobra.Command {
	var orphans bool
	command := &cobra.Command{
		Use:   "destroy",
		Short: "Delete the cluster and all of its data",
		Long: `Delete the cluster's VMs, snapshots, network, services and state. All data on
the nodes is lost. The downloads and the base image are kept for the next
install.`,
		Example: `  # Delete the cluster, after a confirmation
  sudo upikit destroy

  # Delete the cluster named okd without a confirmation
  sudo upikit destroy --cluster okd --yes`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.Destroy(ctx, a.options, orphans)
			return show(a, summary, err, func(out io.Writer, s report.Summary) {
				switch {
				case s.Changed:
					ui.Line(out, "Cluster %s is destroyed. The downloads and the base image are kept for the next install.", s.Cluster)
				case s.Cluster != "":
					ui.Line(out, "There is no cluster named %s; nothing was changed.", s.Cluster)
				default:
					ui.Line(out, "There are no clusters; nothing was changed.")
				}
			})
		}),
	}
	command.Flags().BoolVar(&orphans, "orphans", false,
		"also delete the VMs, disks and networks in libvirt that belong to a cluster with this name, even if its state is lost or is in another --state-dir")
	return command
}
