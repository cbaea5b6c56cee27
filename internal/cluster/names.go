package cluster

import (
	"context"

	"github.com/upikit/upikit/report"
)

// Names lists the clusters in the state directory without reading their records.
func Names(ctx context.Context, o Options) ([]string, error) {
	c := newCommand(ctx, o)
	defer c.close()
	return c.store.Names()
}

// RecordedPlan returns the plan in the selected cluster's record, including the workers that are being removed.
func RecordedPlan(ctx context.Context, o Options) (report.Plan, error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Plan{}, err
	}
	return cluster.Record().PlanWithLeaving(), nil
}
