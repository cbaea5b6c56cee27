package main

import (
	"context"
	"fmt"

	"github.com/upikit/upikit/report"
)

// upgradeOptions describe the optional upgrade. There is none if to is empty.
type upgradeOptions struct {
	to string
	// gates are the admin gates that the user has acknowledged.
	gates []string
}

func (t *trial) upgradeCluster(ctx context.Context) ([]report.Part, error) {
	args := []string{"upgrade", "--to", t.upgrade.to, "--yes"}
	for _, gate := range t.upgrade.gates {
		args = append(args, "--acknowledge", gate)
	}
	result, err := runJSON[report.Upgrade](ctx, t.upikit, args...)
	if err != nil {
		return nil, err
	}
	if len(result.Path) == 0 {
		return nil, fmt.Errorf("the cluster was installed with %s, so nothing was upgraded; set an older release in lab.yaml", result.To)
	}
	t.firstHop = result.Path[0]
	t.facts = append(t.facts, fact{"Upgraded to", result.To})
	t.saveLogs(ctx, "upgraded")
	if err := t.awaitHealth(ctx); err != nil {
		return nil, err
	}
	if _, err := t.oc(ctx, "get", "configmap", markBefore); err != nil {
		return nil, err
	}
	return appliedSteps(result.Summary), t.requireRelease(ctx, result.To)
}

// undoUpgrade restores the snapshot that the upgrade created.
func (t *trial) undoUpgrade(ctx context.Context) ([]report.Part, error) {
	parts, err := t.runUntilHealthy(ctx, "snapshot", "restore", t.firstHop.Snapshot, "--yes")
	if err != nil {
		return nil, err
	}
	return parts, t.requireRelease(ctx, t.firstHop.From)
}

// requireRelease asks the cluster itself which release it has completed.
func (t *trial) requireRelease(ctx context.Context, want string) error {
	got, err := t.oc(ctx, "get", "clusterversion", "version", "--output", "jsonpath={.status.history[0].version} {.status.history[0].state}")
	if err == nil && got != want+" Completed" {
		err = fmt.Errorf("the newest entry of the cluster's history is %q, but it should have completed %s", got, want)
	}
	return err
}
