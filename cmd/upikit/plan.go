package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

const changesPending exitStatus = 9

func (a *app) planCommand() *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use: "plan", Short: "Show the nodes and addresses, and what up would do", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			preview, err := cluster.Plan(ctx, a.options)
			if err := show(a, preview, err, ui.Preview); err != nil || !check {
				return err
			}
			// A check that was cut short may take what it could not reach for a change.
			if err := ctx.Err(); err != nil {
				return exitStatus(report.KindInterrupted.ExitCode())
			}
			return verdict(preview)
		}),
	}
	command.Flags().BoolVar(&check, "check", false, "end with status 9 if up has work to do, or else 4 if something could not be looked at")
	return command
}

// verdict is nil only if everything was looked at and found done.
func verdict(preview report.Preview) error {
	blind := len(preview.Unobserved) > 0
	for _, s := range preview.Steps {
		if s.State == report.StepUnknown {
			blind = true
		} else if s.State != report.StepDone {
			return changesPending
		}
	}
	if blind {
		return exitStatus(report.KindHost.ExitCode())
	}
	return nil
}
