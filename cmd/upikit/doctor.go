package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Check that this host can run the cluster, and say how to mend it", Args: cobra.NoArgs,
		Long: "Check this host against the cluster at hand or, with no files, the default one. Nothing is changed.\n" +
			"The status is 4 if an install would fail. Without root, some checks cannot look.",
		RunE: a.action(func(ctx context.Context, _ []string) error {
			checkup, err := cluster.Doctor(ctx, a.options)
			if err := show(a, checkup, err, ui.Checkup); err != nil || !report.HasErrors(checkup.Findings()) {
				return err
			}
			return exitStatus(report.KindHost.ExitCode())
		}),
	}
	a.skipCheckFlag(command)
	return command
}

func (a *app) skipCheckFlag(command *cobra.Command) {
	names := doctor.Names(doctor.Always)
	command.Flags().StringSliceVar(&a.options.SkipChecks, "skip-check", nil, "leave out the check `NAME`, one of "+strings.Join(names, ", "))
	completeFlag(command, "skip-check", fixed(names...))
	command.PreRunE = func(*cobra.Command, []string) error { return doctor.CheckNames(a.options.SkipChecks) }
}
