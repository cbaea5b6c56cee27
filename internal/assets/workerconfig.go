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

// refreshWorkerConfig replaces the stored worker config with the cluster's current one, for workers that are added
// later. If the cluster is unreachable, it keeps the installer's config, which stays valid as long as its CA.
func (i Ignition) refreshWorkerConfig(ctx context.Context) error {
	record := i.State.Record()
	generation := record.Generation
	// A node that is still joining has pinned the hash of the old config, so the config must not change now.
	joining := func(node report.Node) bool { return generation.Boots[node.Name].At.After(generation.NodesComplete) }
	if generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.WithRole(report.RoleWorker), joining) {
		return nil
	}
	config, err := i.ClusterWorkerConfig(ctx)
	if config == nil && err == nil {
		return nil
	}
	if err != nil {
		i.Report.Note(stepid.Ignition, "could not read the cluster's current worker Ignition config, so new workers will use the one from the install: %v", err)
		return ctx.Err()
	}
	path := i.State.Current().RoleConfig(string(report.RoleWorker))
	if stored, _ := os.ReadFile(path); bytes.Equal(stored, config) {
		return nil
	}
	return state.WriteFile(path, config, 0o600)
}
