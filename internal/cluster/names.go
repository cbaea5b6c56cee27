package cluster

import (
	"context"

	"github.com/upikit/upikit/report"
)

// Names lists the host's clusters without opening any.
func Names(ctx context.Context, o Options) ([]string, error) {
	c := begin(ctx, o)
	defer c.close()
	return c.store.Names()
}

// RecordedPlan is the chosen cluster's plan by its record alone, with the workers that are being removed.
func RecordedPlan(ctx context.Context, o Options) (report.Plan, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Plan{}, err
	}
	return cluster.Record().Present(), nil
}
