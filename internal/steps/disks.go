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

// Snapshot lists the steps that shut the nodes down and take a snapshot of their disks.
func (r Runtime) Snapshot(name string, startBy time.Time) []engine.Step {
	freeze := alwaysPending("save every disk as snapshot "+name, func(ctx context.Context) error { return r.Disks.Freeze(ctx, name, startBy) })
	return append(r.StopMachines(false), withTask(newStep(stepid.Snapshot, "Take a snapshot of the disks", report.KindHost, stepid.StopControlPlane), freeze))
}

// Merge lists the step that frees the space of deleted snapshots.
func (r Runtime) Merge() []engine.Step {
	merge := alwaysPending("merge the disk layers that no snapshot needs", r.Disks.Merge)
	return []engine.Step{withTask(newStep(stepid.Merge, "Free the snapshot's disk space", report.KindHost), merge)}
}

// Adopt lists the steps that shut the nodes down and make the record match their disks.
func (r Runtime) Adopt(addedWorkers func(*state.Record)) []engine.Step {
	adopt := alwaysPending("update the cluster's state to match the disks", func(ctx context.Context) error { return r.Disks.Adopt(ctx, addedWorkers) })
	return append(r.StopMachines(false), withTask(newStep(stepid.Adopt, "Adopt the disks", report.KindHost, stepid.StopControlPlane), adopt))
}

// Restore lists the step that replaces the nodes' disks with those of a snapshot.
func (r Runtime) Restore(snapshot state.Snapshot) []engine.Step {
	return []engine.Step{withTask(newStep(stepid.Restore, "Restore the snapshot", report.KindHost), r.replaceDisksTask(r.State.Record().Restored(snapshot)))}
}

// Replace lists the step that deletes the nodes' disks before a new installation.
func (r Runtime) Replace(next state.Record) []engine.Step {
	return []engine.Step{withTask(newStep(stepid.Replace, "Delete the old disks", report.KindHost), r.replaceDisksTask(next))}
}

// replaceDisksTask returns the task that discards the current disks and makes next the cluster's record.
func (r Runtime) replaceDisksTask(next state.Record) engine.Task {
	check := func(ctx context.Context) engine.Result {
		if err := r.Disks.RequireIntact(ctx, next); err != nil {
			return engine.Conflict(err)
		}
		return engine.Pending("power off the nodes and discard the current contents of their disks")
	}
	return funcTask{check: check, apply: func(ctx context.Context) error {
		if next.Generation.Number != r.State.Record().Generation.Number {
			// A different installation has different credentials, and what the services recorded about the nodes no
			// longer applies.
			if err := errors.Join(os.RemoveAll(r.State.Kubeconfig()), os.RemoveAll(r.State.Password()), r.Services.Stop(ctx)); err != nil {
				return err
			}
		}
		if next.Suspended() {
			// The load balancer may still have a connection that is in the saved memory too, but at a later position.
			// Both ends would ignore each other until a timeout. New services reset it at the node's first packet.
			if err := r.Services.Stop(ctx); err != nil {
				return err
			}
		}
		return r.Disks.Replace(ctx, next)
	}}
}
