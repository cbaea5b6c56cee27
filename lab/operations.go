package lab

import (
	"context"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

// Plan returns what Up would do, and changes nothing.
func (c Cluster) Plan(ctx context.Context) (report.Preview, error) {
	return callWithProgram(ctx, c, cluster.Plan)
}

// Up installs the cluster, or resumes or repairs it.
func (c Cluster) Up(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.Up(ctx, o, cluster.UpOptions{})
	})
}

// Status returns the current state of the cluster. It can run at the same time as any other call.
func (c Cluster) Status(ctx context.Context) (report.Status, error) {
	return call(ctx, c, cluster.Status)
}

// Kubeconfig returns an admin kubeconfig that needs no DNS.
func (c Cluster) Kubeconfig(ctx context.Context) ([]byte, error) {
	return call(ctx, c, cluster.Kubeconfig)
}

// MergeKubeconfig adds the cluster to a kubeconfig, and returns the name of its context. files is a list like the one in
// $KUBECONFIG; if it is empty, the file is ~/.kube/config. Later calls keep the entries current, and Destroy removes them.
func (c Cluster) MergeKubeconfig(ctx context.Context, files ...string) (report.MergedKubeconfig, error) {
	return call(ctx, c, func(ctx context.Context, o cluster.Options) (report.MergedKubeconfig, error) {
		return cluster.MergeKubeconfig(ctx, o, files)
	})
}

// Stop shuts the nodes down gracefully, and then stops the services.
func (c Cluster) Stop(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.Stop(ctx, o, false)
	})
}

// Start starts a stopped cluster or resumes a suspended one, and waits until it is healthy.
func (c Cluster) Start(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, cluster.Start)
}

// Rebuild reinstalls the cluster and keeps its snapshots. It requires consent. If there is no cluster, it works like Up.
func (c Cluster) Rebuild(ctx context.Context) (report.Summary, error) {
	return callWithProgram(ctx, c, cluster.Rebuild)
}

// Destroy deletes the cluster and its snapshots. It requires consent. It also succeeds if there is no cluster.
func (c Cluster) Destroy(ctx context.Context) (report.Summary, error) {
	return call(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.Destroy(ctx, o, false)
	})
}

// AddNodes adds workers.
func (c Cluster) AddNodes(ctx context.Context, count int) (report.Summary, error) {
	return callWithProgram(ctx, c, withArgument(cluster.AddNodes, count))
}

// AddPoolNodes adds workers to one of the pools under `pools` in lab.yaml.
func (c Cluster) AddPoolNodes(ctx context.Context, pool string, count int) (report.Summary, error) {
	return callWithProgram(ctx, c, func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return cluster.AddPoolNodes(ctx, o, pool, count)
	})
}

// RemoveNode drains a worker and deletes it. It requires consent.
func (c Cluster) RemoveNode(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, withArgument(cluster.RemoveNode, name))
}

// RestartNode shuts one node down and starts it again, which applies the size that is set in the files.
func (c Cluster) RestartNode(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, withArgument(cluster.RestartNode, name))
}

// Adopt updates the state file to match the nodes' disks after a conflict. It requires consent, and leaves the nodes off.
func (c Cluster) Adopt(ctx context.Context) (report.Summary, error) {
	return call(ctx, c, cluster.Adopt)
}

// Snapshots lists the cluster's snapshots, the oldest first.
func (c Cluster) Snapshots(ctx context.Context) ([]report.Snapshot, error) {
	return call(ctx, c, cluster.Snapshots)
}

// CreateSnapshot saves the whole cluster. The nodes are shut down for it, and started again if they were running.
func (c Cluster) CreateSnapshot(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, withArgument(cluster.CreateSnapshot, name))
}

// RestoreSnapshot restores the cluster from a snapshot and starts it. It requires consent.
func (c Cluster) RestoreSnapshot(ctx context.Context, name string) (report.Summary, error) {
	return callWithProgram(ctx, c, withArgument(cluster.RestoreSnapshot, name))
}

// DeleteSnapshot deletes a snapshot. It requires consent.
func (c Cluster) DeleteSnapshot(ctx context.Context, name string) (report.Summary, error) {
	return call(ctx, c, withArgument(cluster.DeleteSnapshot, name))
}

// withArgument binds the last argument of an operation.
func withArgument[T any](
	operation func(context.Context, cluster.Options, T) (report.Summary, error), argument T,
) func(context.Context, cluster.Options) (report.Summary, error) {
	return func(ctx context.Context, o cluster.Options) (report.Summary, error) {
		return operation(ctx, o, argument)
	}
}
