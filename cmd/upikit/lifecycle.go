package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) upCommand() *cobra.Command {
	var pace cluster.Pace
	var stepwise bool
	command := &cobra.Command{
		Use: "up", Short: "Install the cluster, or resume or repair it", Args: cobra.NoArgs,
		Long: "Install the cluster. Each step first looks whether it is done, so after a failure or an interrupt `up` resumes.",
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if stepwise && !a.interactive() {
				return report.Errorf(report.KindUsage, "--step needs a terminal to ask on").WithRemedy("In a script, use --until STEP.")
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
	command.Flags().BoolVar(&stepwise, "step", false, "pause before each step, and say why it exists")
	command.Flags().StringVar(&pace.Until, "until", "", "stop after this step")
	completeFlag(command, "until", cluster.StepIDs)
	a.skipCheckFlag(command)
	return command
}

func (a *app) offerInit(ctx context.Context, declined error) error {
	if a.confirm(ctx, "There is no install-config.yaml here. Write one for a 3+2 cluster (64 GiB of memory) and install it?") != nil {
		return declined
	}
	files, err := cluster.Init(ctx, a.options, "full")
	written{files}.print(os.Stderr)
	return err
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the services, each node's stage and the operators", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			status, err := cluster.Status(ctx, a.options)
			return show(a, status, err, ui.Status)
		}),
	}
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List this host's clusters", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			clusters, err := cluster.List(ctx, a.options)
			return show(a, clusters, err, ui.Clusters)
		}),
	}
}

func (a *app) destroyCommand() *cobra.Command {
	var orphans bool
	command := &cobra.Command{
		Use: "destroy", Short: "Remove the cluster's machines, network, services and state", Args: cobra.NoArgs,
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
	command.Flags().BoolVar(&orphans, "orphans", false, "also remove what libvirt has of clusters of this name whose state is lost")
	return command
}
