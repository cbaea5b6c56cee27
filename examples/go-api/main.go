// Go-api gives a test run a clean cluster. The first run installs the cluster that
// ./install-config.yaml describes and creates a snapshot. Later runs restore that snapshot.
//
//	go build ./examples/go-api && sudo ./go-api
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/upikit/upikit/lab"
	"github.com/upikit/upikit/report"
)

const snapshot = "clean"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	summary, err := clean(ctx, lab.Cluster{
		InstallConfig: "install-config.yaml",
		Consent:       func(string) bool { return true },
		Events: func(event report.Event) {
			if event.Type == report.EventStep {
				fmt.Println(event.Step.ID, event.Step.State)
			}
		},
	})
	stop()
	if failure, failed := errors.AsType[*report.Error](err); failed {
		fmt.Fprintf(os.Stderr, "%s\n%s\n", failure.Message, failure.Remedy)
		os.Exit(failure.Kind.ExitCode())
	}
	fmt.Println(summary.Cluster, "is clean")
}

func clean(ctx context.Context, cluster lab.Cluster) (report.Summary, error) {
	snapshots, err := cluster.Snapshots(ctx)
	if err != nil && !errors.Is(err, lab.ErrNoCluster) {
		return report.Summary{}, err
	}
	if slices.ContainsFunc(snapshots, func(s report.Snapshot) bool { return s.Name == snapshot }) {
		return cluster.RestoreSnapshot(ctx, snapshot)
	}
	if summary, err := cluster.Up(ctx); err != nil {
		return summary, err
	}
	return cluster.CreateSnapshot(ctx, snapshot)
}
