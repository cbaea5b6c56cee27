package steps

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// hooked makes hooks part of the steps that they follow, so that later steps wait for them.
type hooked struct {
	*World
	// recording keeps a hook from being recorded in a generation that is about to be replaced.
	recording *sync.Mutex
}

func (w *World) withHooks(all []engine.Step) []engine.Step {
	if w.Lab == nil || len(w.Lab.Hooks) == 0 {
		return all
	}
	h := hooked{w, new(sync.Mutex)}
	for i, s := range all {
		if s.ID == "manifests" {
			all[i].Apply = h.keepingRecord(s.Apply)
		}
		if slices.ContainsFunc(w.Lab.Hooks, func(hook labconfig.Hook) bool { return hook.After == s.ID }) {
			all[i] = h.follow(all[i])
		}
	}
	return all
}

func (h hooked) follow(inner engine.Step) engine.Step {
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
		if err = h.runDue(ctx, inner.ID); !h.State.Record().Generation.NodesComplete.IsZero() && (inner.ID == "addons" || inner.ID == "wait-nodes") {
			return clusterIsUp(err)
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
func (h hooked) due(stepID string) (due []dueHook, err error) {
	ran := h.State.Record().Generation.Addons.Hooks
	for _, hook := range h.Lab.Hooks {
		if hook.After != stepID {
			continue
		}
		next := dueHook{Hook: hook, name: strings.TrimPrefix(hook.Run, h.labDir()+"/")}
		if next.digest, err = digestFile(hook.Run); err != nil {
			return nil, err
		}
		if ran[next.key()] != next.digest {
			due = append(due, next)
		}
	}
	return due, nil
}

func (w *World) labDir() string {
	dir, _ := filepath.Abs(filepath.Dir(w.Lab.Path)) // the file was read through this path
	return dir
}

func (h hooked) runDue(ctx context.Context, stepID string) error {
	due, err := h.due(stepID)
	if err != nil {
		return err
	}
	for _, hook := range due {
		h.note(stepID, "running the hook %s", hook.name)
		if err := h.runHook(ctx, hook); err != nil {
			return report.Errorf(report.KindOther, "the hook %s failed: %w", hook.name, err).WithRemedy("Mend it, and `upikit up` runs it again.")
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
func (h hooked) keepingRecord(render func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		h.recording.Lock()
		defer h.recording.Unlock()
		before := h.State.Record().Generation
		if err := render(ctx); err != nil || before.Frozen() {
			return err
		}
		ran := maps.Clone(before.Addons.Hooks)
		maps.DeleteFunc(ran, func(key, _ string) bool {
			return strings.HasPrefix(key, "manifests ") || strings.HasPrefix(key, "ignition ")
		})
		return h.State.Update(func(r *state.Record) { r.Generation.Addons.Hooks = ran })
	}
}
