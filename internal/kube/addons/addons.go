// Package addons makes an installed cluster ready to use: a storage class, the image
// registry, users, and a person's own objects. Each part compares the cluster with
// lab.yaml and lists changes, so looking and doing cannot disagree.
package addons

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
)

// patience is how long one part may get nowhere: an API server's restart, or an operator's bringing its kinds.
const patience = 5 * time.Minute

// managed is the label of what upikit made, and so may change or delete.
const managed = "app.kubernetes.io/managed-by: upikit"

// Installer brings one cluster in line with lab.yaml. Pending needs only the first three fields.
type Installer struct {
	Client *kube.Client
	State  *state.Cluster
	Wanted labconfig.Addons
	// Did is told of each change once it is made.
	Did     func(what string)
	Waiting kube.Progress
	Warn    func(id warning.ID, message, remedy string)
}

// Change is one difference between the cluster and lab.yaml.
type Change struct {
	What string
	// Chore marks what only upikit can do or see, which nobody who works by hand is asked for.
	Chore bool
	// rolls names an operator that the change sets to work.
	rolls string
	do    func(context.Context) error
}

type part struct {
	name    string
	changes func(context.Context) ([]Change, error)
}

func (in Installer) parts(objects []Object) []part {
	return []part{
		{"storage", in.storageChanges},
		{"registry", func(ctx context.Context) ([]Change, error) { return in.registryChanges(ctx, objects) }},
		{"users", in.userChanges},
	}
}

// Pending lists what Apply would do first, and changes nothing.
func (in Installer) Pending(ctx context.Context) ([]Change, error) {
	objects, err := ReadObjects(in.Wanted.Apply)
	if err != nil {
		return nil, err
	}
	parts := in.parts(objects)
	found := make([][]Change, len(parts))
	var looks errgroup.Group
	for i, part := range parts {
		looks.Go(func() (err error) {
			found[i], err = part.changes(ctx)
			return err
		})
	}
	err = looks.Wait()
	var all []Change
	for _, changes := range found {
		all = append(all, changes...)
	}
	if len(in.recorded().Rollouts) > 0 {
		all = append(all, Change{What: "wait for the operators to settle", Chore: true})
	}
	if digestOf(objects) != in.recorded().Applied {
		all = append(all, Change{What: fmt.Sprintf("apply %d of your objects", len(objects)), Chore: true})
	}
	return all, err
}

// Apply makes every change, and returns once the operators have taken them in.
func (in Installer) Apply(ctx context.Context) error {
	objects, err := ReadObjects(in.Wanted.Apply)
	if err != nil {
		return err
	}
	// Pods that are made before the registry runs get no secret to pull from it.
	if err := in.converge(ctx, objects); err != nil {
		return err
	}
	if digest := digestOf(objects); digest != in.recorded().Applied {
		if err := in.applyObjects(ctx, objects); err != nil {
			return fmt.Errorf("apply: %w", err)
		}
		if err := in.record(func(a *state.Addons) { a.Applied = digest }); err != nil {
			return err
		}
		// The objects may have brought a default class, or replaced the identity providers.
		if err := in.converge(ctx, objects); err != nil {
			return err
		}
	}
	return in.warnOfGaps(ctx, objects)
}

// converge looks again after each round, since the cluster changes meanwhile.
func (in Installer) converge(ctx context.Context, objects []Object) error {
	for _, part := range in.parts(objects) {
		err := kube.Insist(ctx, patience, in.Waiting, func() error {
			for range 5 {
				changes, err := part.changes(ctx)
				if err != nil || len(changes) == 0 {
					return err
				}
				if err := in.carryOut(ctx, changes); err != nil {
					return err
				}
			}
			return kube.NotYet("something else keeps undoing upikit's changes")
		})
		if err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return in.settle(ctx)
}

func (in Installer) carryOut(ctx context.Context, changes []Change) error {
	for _, change := range changes {
		err := in.expectRollout(ctx, change.rolls)
		if err == nil {
			err = change.do(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", change.What, err)
		}
		if !change.Chore || change.rolls != "" {
			in.Did(change.What + ": done")
		}
	}
	return nil
}

func (in Installer) applying(what, path, object string) Change {
	return Change{What: what, do: func(ctx context.Context) error { return in.Client.ApplyObject(ctx, path, object) }}
}

func (in Installer) discarding(what, path string) Change {
	return Change{What: what, do: func(ctx context.Context) error { return in.Client.Discard(ctx, path) }}
}

func (in Installer) recorded() state.Addons { return in.State.Record().Generation.Addons }

func (in Installer) record(change func(*state.Addons)) error {
	return in.State.Update(func(r *state.Record) { change(&r.Generation.Addons) })
}
