package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) initCommand() *cobra.Command {
	var size string
	command := &cobra.Command{
		Use: "init", Short: "Write an install-config.yaml and a lab.yaml to start from", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			files, err := cluster.Init(ctx, a.options, size)
			return show(a, written{files}, err, func(out io.Writer, w written) {
				w.print(out)
				ui.Advice(out, "`upikit plan` shows the cluster, and `sudo upikit up` installs it.")
			})
		}),
	}
	command.Flags().StringVar(&size, "size", "full", "full (3+2), compact (3+0) or single (1+0)")
	completeFlag(command, "size", fixed("full", "compact", "single"))
	return command
}

func (a *app) validateCommand() *cobra.Command {
	type result struct {
		Cluster  string           `json:"cluster"`
		Findings []report.Finding `json:"findings"`
	}
	return &cobra.Command{
		Use: "validate", Short: "Check both files, and the manifests and Butane files that they name", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			plan, warnings, err := cluster.Validate(ctx, a.options)
			return show(a, result{plan.Cluster, append([]report.Finding{}, warnings...)}, err, func(out io.Writer, r result) {
				ui.Findings(out, r.Findings)
				ui.Line(out, "Valid: %s.", ui.Shape(plan))
			})
		}),
	}
}

func (a *app) renderCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use: "render --out DIR", Short: "Write the Ignition files and credentials of a new install", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			files, err := cluster.Render(ctx, a.options, out, a.yes)
			return show(a, written{files}, err, func(out io.Writer, w written) {
				w.print(out)
				ui.Line(out, "Boot the nodes within 12 hours: the certificates in these files last a day.")
			})
		}),
	}
	command.Flags().StringVar(&out, "out", "", "the directory to write into")
	_ = command.MarkFlagRequired("out")
	return command
}
