package waits

import (
	"context"
	"errors"
	"fmt"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/addons"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Addons is the task that sets up storage, the registry, users and the user's own objects.
type Addons struct {
	*Waiter
	Wanted labconfig.Addons
}

// Installer does that work, once it is given a client.
func (a Addons) Installer(progress kube.Progress) addons.Installer {
	return addons.Installer{
		State: a.State, Wanted: a.Wanted, Waiting: progress, Warn: a.Report.Warn,
		Did: func(what string) { a.Report.Note(stepid.Addons, "%s", what) },
	}
}

// Apply makes the changes, and waits for the operators that they affect.
func (a Addons) Apply(ctx context.Context) error {
	return ClusterIsUp(a.Wait(ctx, stepid.Addons, NodesLimit, func(ctx context.Context, client API, progress kube.Progress) error {
		return client.ApplyAddons(ctx, a.Installer(progress))
	}))
}

// Check lists the changes that are left.
func (a Addons) Check(ctx context.Context) engine.Result {
	if a.State.Record().Generation.NodesComplete.IsZero() {
		if _, err := addons.ReadObjects(a.Wanted.Apply); err != nil {
			return engine.Conflict(err)
		}
		return engine.Pending("set up the storage, registry, users and objects that lab.yaml asks for")
	}
	client, err := a.Connect()
	if err != nil {
		return engine.Unknown(err)
	}
	ctx, cancel := context.WithTimeout(ctx, CheckLimit)
	defer cancel()
	changes, err := client.PendingAddons(ctx, a.Installer(nil))
	if errors.As(err, new(*report.Error)) {
		return engine.Conflict(ClusterIsUp(err))
	} else if err != nil {
		return engine.Drifted("%v", err)
	}
	var results []engine.Result
	for _, change := range changes {
		results = append(results, engine.Pending("%s", change.What))
	}
	return engine.Merge(results...)
}

// ClusterIsUp keeps a late failure from being taken for a failed install.
func ClusterIsUp(err error) error {
	if err == nil {
		return nil
	}
	failure := report.Classify(fmt.Errorf("the cluster itself is up, but %w", err), report.KindOther)
	if failure.Remedy == "" {
		failure.Remedy = "Run `upikit up` to try this again."
	}
	failure.Remedy += " Meanwhile `upikit credentials` and `upikit oc` get you in."
	return failure
}
