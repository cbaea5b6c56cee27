package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
)

func (a *app) whyCommand() *cobra.Command {
	var log string
	command := &cobra.Command{
		Use: "why", Short: "Say where each node is stuck, the likely cause, and what to do", Args: cobra.NoArgs,
		Long: "Say where each node is stuck, the likely cause, the evidence and what to do. It changes nothing, and works beside a running `up`.\n" +
			"With --log it reads a log from any install instead, and needs neither a cluster nor root.",
	}
	command.Flags().StringVar(&log, "log", "", "a console log, journal, installer log or tar archive of them, gzipped or not; - for stdin")
	command.RunE = a.action(func(ctx context.Context, _ []string) error {
		if command.Flags().Changed("log") {
			diagnosis, err := cluster.WhyLog(ctx, a.options, log, os.Stdin)
			return show(a, diagnosis, err, ui.Diagnosis)
		}
		diagnosis, err := cluster.Why(ctx, a.options)
		return show(a, diagnosis, err, ui.Diagnosis)
	})
	return command
}
