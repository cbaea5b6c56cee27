package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
)

func releasesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "releases [VERSION]",
		Short: "List the releases that can be installed",
		Long: `List the OKD releases that can be installed, newest first. The list marks
previews, releases that are known to be bad, and releases that are in the cache.
If the release site cannot be reached, only the cache is listed.`,
		Example: `  # List all releases
  upikit releases

  # List the releases of one version, and install its newest stable release
  upikit releases ` + release.ExampleSeries + `
  sudo upikit up --release ` + release.ExampleSeries,
		Args: cobra.MaximumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			releases, err := cluster.Releases(ctx, a.options, strings.Join(args, ""))
			return show(a, releases, err, ui.Releases)
		}),
	}
}

// releaseNames completes --release. It offers only what is known without the network.
func releaseNames(a *app) func() []string {
	return func() []string {
		cached, _ := cluster.CachedReleaseNames(context.Background(), a.options)
		return append([]string{"stable"}, cached...)
	}
}
