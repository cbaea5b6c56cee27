package steps

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Snapshot lists the steps that shut the nodes down and freeze their disks.
func (r Runtime) Snapshot(name string, startBy time.Time) []engine.Step {
	freeze := always("freeze every disk as snapshot "+name, func(ctx context.Context) error { return r.Disks.Freeze(ctx, name, startBy) })
	return append(r.StopMachines(false), with(step(stepid.Snapshot, "Freeze the disks", report.KindHost, stepid.StopControlPlane), freeze))
}

// Merge lists the step that frees the space of deleted snapshots.
func (r Runtime) Merge() []engine.Step {
	merge := always("merge the layers that no snapshot needs", r.Disks.Merge)
	return []engine.Step{with(step(stepid.Merge, "Free the snapshot's space", report.KindHost), merge)}
}

// Adopt lists the steps that shut the nodes down and make the record match their disks.
func (r Runtime) Adopt(addedWorkers func(*state.Record)) []engine.Step {
	adopt := always("record the disks as they are", func(ctx context.Context) error { return r.Disks.Adopt(ctx, addedWorkers) })
	return append(r.StopMachines(false), with(step(stepid.Adopt, "Adopt the disks", report.KindHost, stepid.StopControlPlane), adopt))
}

// Restore lists the step that gives up the nodes' disks for a snapshot's.
func (r Runtime) Restore(snapshot state.Snapshot) []engine.Step {
	return []engine.Step{with(step(stepid.Restore, "Go back to the snapshot", report.KindHost), r.replacing(r.State.Record().Restored(snapshot)))}
}

// Replace lists the step that gives up the nodes' disks for a new install.
func (r Runtime) Replace(next state.Record) []engine.Step {
	return []engine.Step{with(step(stepid.Replace, "Delete the old disks", report.KindHost), r.replacing(next))}
}

func (r Runtime) replacing(next state.Record) engine.Task {
	return always("turn the nodes off, and delete what is on their disks", func(ctx context.Context) error {
		if err := r.Disks.RequireWhole(ctx, next); err != nil {
			return err
		}
		if next.Generation.Number != r.State.Record().Generation.Number {
			// Another install has other credentials, and nothing that the services have seen is about its nodes.
			if err := errors.Join(os.RemoveAll(r.State.Kubeconfig()), os.RemoveAll(r.State.Password()), r.Services.Halt(ctx)); err != nil {
				return err
			}
		}
		return r.Disks.Replace(ctx, next)
	})
}
