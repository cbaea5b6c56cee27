package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Test the cluster with a small app",
		Long: `Build a small app, expose it with a route, send a request to the route, and then
delete the app.`,
		Example: `  upikit verify`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			verification, err := cluster.Verify(ctx, a.options)
			return show(a, verification, err, ui.Verification)
		}),
	}
}
