package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) cacheCommand() *cobra.Command {
	fill := &cobra.Command{
		Use:   "fill",
		Short: "Download a whole release for offline installs",
		Example: `  # Download the release that is set in lab.yaml
  sudo upikit cache fill

  # Download a specific release
  sudo upikit cache fill --release ` + release.Example,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.FillCache(ctx, a.options)
			return show(a, summary, err, func(out io.Writer, s report.Summary) {
				ui.Line(out, "Release %s is now in the cache: the installer, oc, boot image and container images.", s.Release)
			})
		}),
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the cached items and what uses them",
		Long: `List the cached downloads, base volumes and container images, and what uses
each of them.`,
		Example: `  sudo upikit cache list`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			cache, err := cluster.ListCache(ctx, a.options)
			return show(a, cache, err, ui.Cache)
		}),
	}
	prune := &cobra.Command{
		Use:     "prune",
		Short:   "Delete the cached items that are not in use",
		Long:    `Delete the cached items that no cluster, snapshot or VM uses.`,
		Example: `  sudo upikit cache prune`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			removed, err := cluster.PruneCache(ctx, a.options)
			return show(a, removed, err, ui.Pruned)
		}),
	}
	return parent("cache", "Manage the cache of downloads and images", fill, list, prune)
}
