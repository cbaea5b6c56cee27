package lab

import (
	"context"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

// Plan says what Up would do, and changes nothing.
func (c Cluster) Plan(ctx context.Context) (report.Preview, error) {
	return callWithProgram(ctx, c, cluster.Plan)
}

// Up installs the cluster, or resumes or repairs it.
func (c Cluster) Up(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.Up(ctx, o, cluster.Pace{})
	})
}

// Status looks at the cluster now. It works beside any other call.
func (c Cluster) Status(ctx context.Context) (report.Status, error) {
	return call(ctx, c, cluster.Status)
}

// Kubeconfig is an admin kubeconfig that needs no DNS.
func (c Cluster) Kubeconfig(ctx context.Context) ([]byte, error) {
	return call(ctx, c, cluster.Kubeconfig)
}

// Stop shuts the nodes down in good order, and then the services.
func (c Cluster) Stop(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.Stop(ctx, o, false)
	})
}

// Start brings a stopped cluster back, and waits until it is healthy.
func (c Cluster) Start(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, cluster.Start)
}

// Rebuild installs the cluster anew, with consent, and keeps its snapshots. With no cluster it is Up.
func (c Cluster) Rebuild(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, cluster.Rebuild)
}

// Destroy removes the cluster and its snapshots, with consent. It succeeds if there is none.
func (c Cluster) Destroy(ctx context.Context) (report.Summary, error) {
	return call(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.Destroy(ctx, o, false)
	})
}

// AddNodes adds workers.
func (c Cluster) AddNodes(ctx context.Context, count int) (report.Summary, error) {
	return callWithProgram(ctx, c, given(cluster.AddNodes, count))
}

// RemoveNode drains a worker and deletes it, with consent.
func (c Cluster) RemoveNode(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, given(cluster.RemoveNode, name))
}

// RestartNode shuts one node down and starts it again, which gives it the size that the files ask for.
func (c Cluster) RestartNode(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, given(cluster.RestartNode, name))
}

// Adopt makes the state match the nodes' disks after a conflict, with consent. It leaves the nodes off.
func (c Cluster) Adopt(ctx context.Context) (report.Summary, error) {
	return call(ctx, c, cluster.Adopt)
}

// Snapshots lists the cluster's snapshots, the oldest first.
func (c Cluster) Snapshots(ctx context.Context) ([]report.Snapshot, error) {
	return call(ctx, c, cluster.Snapshots)
}

// CreateSnapshot saves the whole cluster. The nodes are shut down for it, and started again if they ran.
func (c Cluster) CreateSnapshot(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, given(cluster.CreateSnapshot, name))
}

// RestoreSnapshot takes the cluster back to a snapshot, with consent, and starts it.
func (c Cluster) RestoreSnapshot(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, given(cluster.RestoreSnapshot, name))
}

// DeleteSnapshot deletes a snapshot, with consent.
func (c Cluster) DeleteSnapshot(ctx context.Context, name string) (report.Summary, error) {
	return call(ctx, c, given(cluster.DeleteSnapshot, name))
}

func given[T any](operation func(context.Context, cluster.Options, T) (report.Summary, error), argument T) func(context.Context, cluster.Options) (report.Summary, error) {
	return func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return operation(ctx, o, argument)
	}
}
