package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/report"
)

// Each stage checks the effect of its command, not only the exit status.

const (
	snapshotName = "acceptance"
	// These config maps are created before and after the snapshot.
	markBefore, markAfter = "before-snapshot", "after-snapshot"
)

func (t *trial) up(ctx context.Context) ([]report.Part, error) {
	parts, err := t.install(ctx)
	status, _ := runJSON[report.Status](ctx, t.upikit, "status")
	t.facts = append(t.facts, fact{"Release", status.Release})
	if err != nil {
		return nil, err
	}
	t.collectPasswords(ctx)
	t.facts = append(t.facts, t.clusterFacts(ctx)...)
	return parts, nil
}

// install installs the cluster. It pauses to save the logs before the bootstrap node is deleted, because they are deleted with it.
func (t *trial) install(ctx context.Context) ([]report.Part, error) {
	summary, err := runJSON[report.Summary](ctx, t.upikit, "up", "--until", "wait-bootstrap")
	if err != nil {
		return nil, err
	}
	t.saveLogs(ctx, "bootstrap")
	parts, err := t.runUntilHealthy(ctx, "up")
	if err != nil {
		return nil, err
	}
	t.saveLogs(ctx, "installed")
	return append(appliedSteps(summary), parts...), nil
}

// saveLogs saves the cluster's current console logs and journals, without secrets.
// A failure is noted in the report, but does not end a run that may have taken an hour.
func (t *trial) saveLogs(ctx context.Context, moment string) {
	name := moment + ".tar.gz"
	if _, err := t.upikit(ctx, "gather", "--yes", "--out", filepath.Join(t.logs, name)); err != nil {
		name = "could not be saved"
	}
	t.facts = append(t.facts, fact{"Logs, " + moment, name})
}

func (t *trial) verify(ctx context.Context) ([]report.Part, error) {
	verification, err := runJSON[report.Verification](ctx, t.upikit, "verify")
	return verification.Parts, err
}

func (t *trial) stop(ctx context.Context) ([]report.Part, error) {
	if _, err := t.upikit(ctx, "stop"); err != nil {
		return nil, err
	}
	return nil, t.requireStopped(ctx)
}

func (t *trial) requireStopped(ctx context.Context) error {
	status, err := runJSON[report.Status](ctx, t.upikit, "status")
	if i := slices.IndexFunc(status.Nodes, func(n report.NodeStatus) bool { return n.Power == "running" }); i >= 0 {
		return fmt.Errorf("%s is still running", status.Nodes[i].Name)
	}
	return err
}

func (t *trial) start(ctx context.Context) ([]report.Part, error) {
	parts, err := t.runUntilHealthy(ctx, "start")
	if err == nil {
		t.saveLogs(ctx, "restarted")
	}
	return parts, err
}

func (t *trial) snapshot(ctx context.Context) ([]report.Part, error) {
	if _, err := t.oc(ctx, "create", "configmap", markBefore); err != nil {
		return nil, err
	}
	return t.runUntilHealthy(ctx, "snapshot", "create", snapshotName)
}

func (t *trial) restore(name string) stageFunc {
	return func(ctx context.Context) ([]report.Part, error) { return t.changeAndRestore(ctx, name) }
}

func (t *trial) changeAndRestore(ctx context.Context, name string) ([]report.Part, error) {
	for _, change := range [][]string{{"delete", "configmap", markBefore}, {"create", "configmap", markAfter}} {
		if _, err := t.oc(ctx, change...); err != nil {
			return nil, err
		}
	}
	parts, err := t.runUntilHealthy(ctx, "snapshot", "restore", name, "--yes")
	if err != nil {
		return nil, err
	}
	marks, err := t.oc(ctx, "get", "configmaps", "--output", "name")
	if err == nil && (!strings.Contains(marks, markBefore) || strings.Contains(marks, markAfter)) {
		err = fmt.Errorf("the restored cluster does not match the snapshot: its config maps are %s", strings.Join(strings.Fields(marks), ", "))
	}
	return parts, err
}

func (t *trial) destroy(ctx context.Context) ([]report.Part, error) {
	if _, err := t.upikit(ctx, "destroy", "--cluster", t.cluster, "--yes"); err != nil {
		return nil, err
	}
	exists, err := t.exists(ctx)
	if exists {
		err = errors.New("the cluster is still listed")
	}
	return nil, err
}

// runUntilHealthy runs a command that starts the cluster, and waits until the cluster is healthy. It returns the times of the applied steps.
func (t *trial) runUntilHealthy(ctx context.Context, args ...string) ([]report.Part, error) {
	summary, err := runJSON[report.Summary](ctx, t.upikit, args...)
	if err != nil {
		return nil, err
	}
	return appliedSteps(summary), t.awaitHealth(ctx)
}

func appliedSteps(summary report.Summary) []report.Part {
	var parts []report.Part
	for _, step := range summary.Steps {
		if step.State == report.StepApplied {
			parts = append(parts, report.Part{Name: step.ID, Seconds: step.Seconds})
		}
	}
	return parts
}

func (t *trial) awaitHealth(ctx context.Context) error {
	for limit := time.After(healthTimeout); ; {
		if status, err := runJSON[report.Status](ctx, t.upikit, "status"); err != nil || status.Healthy {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-limit:
			return fmt.Errorf("the command succeeded, but after %s `upikit status` still reports that the cluster is not healthy", healthTimeout)
		case <-time.After(5 * time.Second):
		}
	}
}

func (t *trial) oc(ctx context.Context, args ...string) (string, error) {
	out, err := t.upikit(ctx, append([]string{"oc", "--", "--namespace", "default", "--request-timeout", "1m"}, args...)...)
	return string(out), err
}
