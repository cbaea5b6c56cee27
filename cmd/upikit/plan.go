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
		Use:   "plan",
		Short: "Preview the nodes and the pending install steps",
		Example: `  # Show the nodes, their addresses and the pending steps
  upikit plan

  # Show the plan with three workers
  upikit plan --workers 3

  # In a script: exit with code 9 if any step is pending
  sudo upikit plan --check`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			preview, err := cluster.Plan(ctx, a.options)
			if err := show(a, preview, err, ui.Preview); err != nil || !check {
				return err
			}
			// An interrupted check may report something that it could not reach as a change.
			if err := ctx.Err(); err != nil {
				return exitStatus(report.KindInterrupted.ExitCode())
			}
			return planExitStatus(preview)
		}),
	}
	command.Flags().BoolVar(&check, "check", false,
		"set the exit code: 0 if all steps are done, 9 if any step has work to do, 4 if no work was found but a check could not be run")
	return command
}

// planExitStatus returns the result of `plan --check`. It is nil only if every step was checked and is done.
func planExitStatus(preview report.Preview) error {
	unchecked := len(preview.Unobserved) > 0
	for _, s := range preview.Steps {
		if s.State == report.StepUnknown {
			unchecked = true
		} else if s.State != report.StepDone {
			return changesPending
		}
	}
	if unchecked {
		return exitStatus(report.KindHost.ExitCode())
	}
	return nil
}
