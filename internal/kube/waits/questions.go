package waits

import (
	"context"
	"time"
)

// JoinedHostnames lists the cluster's Nodes. It is empty if the API does not answer.
func (w *Waiter) JoinedHostnames(ctx context.Context) []string {
	client, err := w.Connect()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, CheckLimit)
	defer cancel()
	snapshot, _ := client.Snapshot(ctx, time.Time{})
	var hostnames []string
	for _, node := range snapshot.Nodes {
		hostnames = append(hostnames, node.Name)
	}
	return hostnames
}

// TookOver asks the control plane once whether it has taken over.
func (w *Waiter) TookOver(ctx context.Context) bool {
	client, err := w.Connect()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, CheckLimit)
	defer cancel()
	return client.WaitBootstrap(ctx, nil) == nil
}

// StartBy is when the certificate expires that lets the API reach the kubelets. It warns of what else a stop now means.
func (w *Waiter) StartBy(ctx context.Context) time.Time {
	const signerLifetime = 365 * 24 * time.Hour
	record := w.State.Record()
	if record.Generation.BootstrapComplete.IsZero() {
		return record.Generation.Rendered.Add(24 * time.Hour)
	}
	if time.Since(record.Generation.Rendered) < 24*time.Hour {
		w.Report.Note("", "the cluster is in its first day and has not renewed its first certificates; after %s its start takes longer, while it recovers them",
			record.Generation.Rendered.Add(24*time.Hour).Local().Format("2006-01-02 15:04"))
	}
	if client, err := w.Connect(); err == nil && w.Services.Reachable() {
		ctx, cancel := context.WithTimeout(ctx, CheckLimit)
		defer cancel()
		if expiry, err := client.KubeletSignerExpiry(ctx); err == nil {
			return expiry
		}
	}
	// The first such certificate lasts a year, and any later one longer.
	return record.Generation.Rendered.Add(signerLifetime)
}

// WorkerConfig asks for the cluster's own worker config. A stopped cluster is not waited for, but one whose API is restarting is.
func (w *Waiter) WorkerConfig(ctx context.Context) ([]byte, error) {
	client, err := w.Connect()
	if err != nil {
		return nil, err
	}
	patience := CheckLimit
	if w.Services.Reachable() {
		patience = time.Minute
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return Retry(ctx, client.WorkerConfig)
}
