package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) cacheCommand() *cobra.Command {
	fill := &cobra.Command{
		Use: "fill", Short: "Fetch a whole release ahead, for installs with no internet", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			summary, err := cluster.FillCache(ctx, a.options)
			return show(a, summary, err, func(out io.Writer, s report.Summary) {
				ui.Line(out, "The cache holds all of %s: its installer, oc, boot image and container images.", s.Release)
			})
		}),
	}
	list := &cobra.Command{
		Use: "list", Short: "List the downloads, base volumes and container images, and what uses each", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			cache, err := cluster.ListCache(ctx, a.options)
			return show(a, cache, err, ui.Cache)
		}),
	}
	prune := &cobra.Command{
		Use: "prune", Short: "Remove what no cluster, snapshot or machine uses", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			removed, err := cluster.PruneCache(ctx, a.options)
			return show(a, removed, err, ui.Pruned)
		}),
	}
	return parent("cache", "Fill, list and prune what is kept between installs", fill, list, prune)
}
