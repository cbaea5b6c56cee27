// Package hooks runs the user's programs after the steps that lab.yaml names.
package hooks

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Runner makes hooks part of the steps that they follow, so that later steps wait for them.
type Runner struct {
	State *state.Cluster
	Lab   *labconfig.Lab
	// Redactor knows the secrets that a hook's output must not show.
	Redactor func() *secrets.Redactor
	Connect  func() (waits.API, error)
	Report   engine.Reporter

	// recording keeps a hook from being recorded in a generation that is about to be replaced.
	recording sync.Mutex
}

// Wrap adds the hooks to the steps.
func (h *Runner) Wrap(all []engine.Step) []engine.Step {
	if len(h.Lab.Hooks) == 0 {
		return all
	}
	for i, s := range all {
		if s.ID == stepid.Manifests {
			all[i].Apply = h.keepingRecord(s.Apply)
		}
		if slices.ContainsFunc(h.Lab.Hooks, func(hook labconfig.Hook) bool { return hook.After == string(s.ID) }) {
			all[i] = h.follow(all[i])
		}
	}
	return all
}

func (h *Runner) follow(inner engine.Step) engine.Step {
	outer := inner
	outer.Check = func(ctx context.Context) engine.Result {
		results := []engine.Result{inner.Check(ctx)}
		due, err := h.due(inner.ID)
		if err != nil {
			results = append(results, engine.Unknown(err))
		}
		for _, hook := range due {
			results = append(results, engine.Pending("run the hook %s", hook.name))
		}
		return engine.Merge(results...)
	}
	outer.Apply = func(ctx context.Context) error {
		result := inner.Check(ctx)
		err := result.Err
		if err == nil && result.State != report.StepDone {
			err = inner.Apply(ctx)
		}
		if err != nil {
			return err
		}
		err = h.runDue(ctx, inner.ID)
		if !h.State.Record().Generation.NodesComplete.IsZero() && (inner.ID == stepid.Addons || inner.ID == stepid.WaitNodes) {
			return waits.ClusterIsUp(err)
		}
		return err
	}
	return outer
}

type dueHook struct {
	labconfig.Hook
	// name is the path from lab.yaml's directory, so that a lab can be moved.
	name, digest string
}

func (d dueHook) key() string { return d.After + " " + d.name }

// due lists a step's hooks that have not succeeded, as they are now, in this install.
func (h *Runner) due(stepID engine.ID) (due []dueHook, err error) {
	ran := h.State.Record().Generation.Addons.Hooks
	for _, hook := range h.Lab.Hooks {
		if hook.After != string(stepID) {
			continue
		}
		next := dueHook{Hook: hook, name: strings.TrimPrefix(hook.Run, h.Lab.Dir+"/")}
		if next.digest, err = state.DigestFile(hook.Run); err != nil {
			return nil, err
		}
		if ran[next.key()] != next.digest {
			due = append(due, next)
		}
	}
	return due, nil
}

func (h *Runner) runDue(ctx context.Context, stepID engine.ID) error {
	due, err := h.due(stepID)
	if err != nil {
		return err
	}
	for _, hook := range due {
		h.Report.Note(stepID, "running the hook %s", hook.name)
		if err := h.runHook(ctx, hook); err != nil {
			return report.Errorf(report.KindOther, "the hook %s failed: %w", hook.name, err).WithRemedy("Fix it, and `upikit up` runs it again.")
		}
		h.recording.Lock()
		err := h.State.Update(func(r *state.Record) {
			r.Generation.Addons.Hooks = state.With(r.Generation.Addons.Hooks, hook.key(), hook.digest)
		})
		h.recording.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// keepingRecord carries the hooks that have run over the new generation that rendering starts.
// Before any node has booted it is the same install, but for the rendered files and their hooks.
func (h *Runner) keepingRecord(render func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		h.recording.Lock()
		defer h.recording.Unlock()
		before := h.State.Record().Generation
		if err := render(ctx); err != nil || before.AnyNodeBooted() {
			return err
		}
		ran := maps.Clone(before.Addons.Hooks)
		maps.DeleteFunc(ran, func(key, _ string) bool {
			return strings.HasPrefix(key, "manifests ") || strings.HasPrefix(key, "ignition ")
		})
		return h.State.Update(func(r *state.Record) { r.Generation.Addons.Hooks = ran })
	}
}
