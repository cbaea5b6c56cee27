package steps

import (
	"bytes"
	"context"
	"os"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// refreshWorkerConfig takes the cluster's own pointer config for a worker that is added later. The
// installer's lasts as long as its CA, so it still serves where the cluster cannot be asked.
func (w *World) refreshWorkerConfig(ctx context.Context) error {
	record := w.State.Record()
	generation := record.Generation
	// A node that is on its way in has pinned the old one's hash.
	joining := func(node report.Node) bool { return generation.Boots[node.Name].At.After(generation.NodesComplete) }
	if generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.WithRole(report.RoleWorker), joining) {
		return nil
	}
	client, err := w.api()
	if err != nil {
		return err
	}
	// A stopped cluster is not waited for, but one whose API is restarting is.
	patience := lookLimit
	if w.serve().Running() || w.othersServe() {
		patience = time.Minute
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	config, err := persist(asking, client.WorkerConfig)
	if config == nil && err == nil {
		return nil
	}
	if err != nil {
		w.note("ignition", "new workers get the worker config that the install made, since the cluster's own could not be read: %v", err)
		return ctx.Err()
	}
	path := w.State.Current().RoleConfig(string(report.RoleWorker))
	if stored, _ := os.ReadFile(path); bytes.Equal(stored, config) {
		return nil
	}
	return state.WriteFile(path, config, 0o600)
}
