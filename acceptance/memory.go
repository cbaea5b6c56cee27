package main

import (
	"context"
	"errors"

	"github.com/upikit/upikit/report"
)

const memorySnapshotName = "acceptance-memory"

// bootIDs returns a text that changes when any node boots.
func (t *trial) bootIDs(ctx context.Context) (string, error) {
	return t.oc(ctx, "get", "nodes", "--output", "jsonpath={.items[*].status.nodeInfo.bootID}")
}

// withoutBoot returns a stage that also fails if a node boots. upikit boots the nodes when it cannot resume them, so
// the success of a command does not show that it used the saved memory.
func (t *trial) withoutBoot(do stageFunc) stageFunc {
	return func(ctx context.Context) ([]report.Part, error) {
		before, err := t.bootIDs(ctx)
		if err != nil {
			return nil, err
		}
		parts, err := do(ctx)
		if err != nil {
			return parts, err
		}
		after, err := t.bootIDs(ctx)
		if err == nil && after != before {
			err = errors.New("a node booted instead of resuming from its saved memory")
		}
		return parts, err
	}
}

func (t *trial) suspendAndResume(ctx context.Context) ([]report.Part, error) {
	summary, err := runJSON[report.Summary](ctx, t.upikit, "suspend")
	if err != nil {
		return nil, err
	}
	if err := t.requireStopped(ctx); err != nil {
		return nil, err
	}
	parts, err := t.runUntilHealthy(ctx, "start")
	if err == nil {
		t.saveLogs(ctx, "resumed")
	}
	return append(appliedSteps(summary), parts...), err
}

// snapshotMemory needs no ConfigMap of its own, because the restore before it has brought back the first one.
func (t *trial) snapshotMemory(ctx context.Context) ([]report.Part, error) {
	return t.runUntilHealthy(ctx, "snapshot", "create", memorySnapshotName, "--memory")
}
