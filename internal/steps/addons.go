package steps

import (
	"context"
	"errors"
	"fmt"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/addons"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func (w *World) addons() engine.Step {
	return engine.Step{
		ID: "addons", Title: "Make the cluster ready to use", Needs: []string{"wait-install", "wait-nodes", "remove-workers"}, Kind: report.KindOther,
		Check: w.checkAddons,
		Apply: func(ctx context.Context) error { return clusterIsUp(w.wait(ctx, "addons", NodesLimit, w.applyAddons)) },
	}
}

func (w *World) addonsWith(client *kube.Client, progress kube.Progress) addons.Installer {
	return addons.Installer{
		Client: client, State: w.State, Wanted: w.Lab.Addons,
		Did: func(what string) { w.note("addons", "%s", what) }, Waiting: progress, Warn: w.warn,
	}
}

func (w *World) checkAddons(ctx context.Context) engine.Result {
	if w.State.Record().Generation.NodesComplete.IsZero() {
		if _, err := addons.ReadObjects(w.Lab.Addons.Apply); err != nil {
			return engine.Conflict(err)
		}
		return engine.Pending("set up the storage, registry, users and objects that lab.yaml asks for")
	}
	client, err := w.api()
	if err != nil {
		return engine.Unknown(err)
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	changes, err := w.addonsWith(client, nil).Pending(ctx)
	if errors.As(err, new(*report.Error)) {
		return engine.Conflict(clusterIsUp(err))
	} else if err != nil {
		return engine.Drifted("%v", err)
	}
	var results []engine.Result
	for _, change := range changes {
		results = append(results, engine.Pending("%s", change.What))
	}
	return engine.Merge(results...)
}

func (w *World) applyAddons(ctx context.Context, client *kube.Client, progress kube.Progress) error {
	return w.addonsWith(client, progress).Apply(ctx)
}

// clusterIsUp keeps a late failure from being taken for a failed install.
func clusterIsUp(err error) error {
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
