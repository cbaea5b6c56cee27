package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify", Short: "Build and expose a small app, fetch its route, and remove it", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			verification, err := cluster.Verify(ctx, a.options)
			return show(a, verification, err, ui.Verification)
		}),
	}
}
