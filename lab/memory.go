package lab

import (
	"context"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

// Suspend pauses all nodes, saves their memory and stops the services. Start and Up resume the nodes.
func (c Cluster) Suspend(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, cluster.Suspend)
}

// CreateMemorySnapshot is like CreateSnapshot, but pauses the nodes and also saves their memory, so that RestoreSnapshot
// can resume them.
func (c Cluster) CreateMemorySnapshot(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, withArgument(cluster.CreateMemorySnapshot, name))
}
