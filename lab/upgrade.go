package lab

import (
	"context"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

// UpgradeOptions are the options of [Cluster.Upgrade]. The zero value upgrades to the newest stable release that one hop
// reaches, after a cold snapshot.
type UpgradeOptions struct {
	// To is a release, a minor version such as "4.21", or "stable".
	To string
	// DryRun returns the path and what blocks it, and changes nothing.
	DryRun bool
	// Memory includes the nodes' memory in the snapshot. NoSnapshot takes no snapshot.
	Memory, NoSnapshot bool
	// Acknowledge lists the admin gates that may be acknowledged. Consent is never enough for that.
	Acknowledge []string
	// AllowUnverified allows `force` for a release whose signature the cluster cannot verify. Consent is never enough for that.
	AllowUnverified bool
}

// Upgrade takes a snapshot and upgrades the cluster, or continues an unfinished upgrade. It requires consent.
func (c Cluster) Upgrade(ctx context.Context, options UpgradeOptions) (report.Upgrade, error) {
	return callWithProgram(ctx, c, func(ctx context.Context, o cluster.Options) (report.Upgrade, error) {
		// Cluster.Release chooses what Up and Rebuild install.
		o.Release = ""
		return cluster.Upgrade(ctx, o, cluster.UpgradeOptions{
			To: options.To, DryRun: options.DryRun, Memory: options.Memory, NoSnapshot: options.NoSnapshot,
			Acknowledge: options.Acknowledge, AllowUnverified: options.AllowUnverified,
		})
	})
}
