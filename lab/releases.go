package lab

import (
	"context"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

// Releases lists the releases that can be installed, newest first. The cluster and its files need not exist. If the
// release site cannot be read, it sends a warning to Events, and lists only the releases in the cache.
func (c Cluster) Releases(ctx context.Context) ([]report.Release, error) {
	return call(ctx, c, func(ctx context.Context, o cluster.Options) ([]report.Release, error) {
		return cluster.Releases(ctx, o, "")
	})
}
