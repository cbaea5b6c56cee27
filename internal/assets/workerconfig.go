package assets

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// refreshWorkerConfig takes the cluster's own pointer config for a worker that is added later. The
// installer's lasts as long as its CA, so it still serves where the cluster cannot be asked.
func (i Ignition) refreshWorkerConfig(ctx context.Context) error {
	record := i.State.Record()
	generation := record.Generation
	// A node that is on its way in has pinned the old one's hash.
	joining := func(node report.Node) bool { return generation.Boots[node.Name].At.After(generation.NodesComplete) }
	if generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.WithRole(report.RoleWorker), joining) {
		return nil
	}
	config, err := i.ClusterWorkerConfig(ctx)
	if config == nil && err == nil {
		return nil
	}
	if err != nil {
		i.Report.Note(stepid.Ignition, "new workers get the worker config that the install made, since the cluster's own could not be read: %v", err)
		return ctx.Err()
	}
	path := i.State.Current().RoleConfig(string(report.RoleWorker))
	if stored, _ := os.ReadFile(path); bytes.Equal(stored, config) {
		return nil
	}
	return state.WriteFile(path, config, 0o600)
}
