package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/host/resolver"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// resolver is for people and their browsers. The install does not need it, so it warns and never fails.
func (w *World) resolver() engine.Step {
	return engine.Step{
		ID: "resolver", Title: "Make the cluster's names resolve on this host", Needs: []string{"services"}, Kind: report.KindHost,
		Check: w.checkResolver, Apply: w.applyResolver, Undo: w.undoResolver,
	}
}

func (w *World) names() resolver.Cluster {
	record := w.State.Record()
	return resolver.Cluster{Owner: w.hostOwner(), Plan: record.Plan, Bridge: record.Names().Bridge(), Dir: w.State.Serve()}
}

// resolverMethods gives the method to use, nil for none, and those that were used before it and must go.
func (w *World) resolverMethods(ctx context.Context) (wanted resolver.Method, unwanted []resolver.Method) {
	if !w.Lab.Host.NoDNS {
		wanted = w.names().Choose(ctx)
	}
	record := w.State.Record()
	return wanted, slices.DeleteFunc(w.names().Methods(), func(m resolver.Method) bool {
		return wanted != nil && m.Place() == wanted.Place() || !m.Present() && !record.Made(state.KindResolver, m.Place())
	})
}

func (w *World) checkResolver(ctx context.Context) engine.Result {
	wanted, unwanted := w.resolverMethods(ctx)
	var results []engine.Result
	for _, method := range unwanted {
		results = append(results, engine.Drifted("take the cluster's names out of %s", method.Place()))
	}
	switch {
	case wanted == nil:
	case !w.State.Record().Made(state.KindResolver, wanted.Place()):
		results = append(results, engine.Pending("%s", wanted.Change()))
	case !wanted.Current(ctx):
		results = append(results, engine.Drifted("%s", wanted.Change()))
	}
	return engine.Merge(results...)
}

func (w *World) applyResolver(ctx context.Context) error {
	wanted, unwanted := w.resolverMethods(ctx)
	// After an interrupt the host's resolver only seems not to answer, and the method in use would be removed.
	if err := ctx.Err(); err != nil {
		return err
	}
	warn := func(err error, change string) {
		if err != nil && ctx.Err() == nil {
			w.warn(fmt.Sprintf("could not %s: %v", change, err),
				"The install goes on, and `upikit oc` works without it. Mend that and run `upikit up` again, or set host.dns to false in lab.yaml.")
		}
	}
	for _, method := range unwanted {
		warn(w.dropResolver(ctx, method), "take the cluster's names out of "+method.Place())
	}
	if wanted == nil {
		return ctx.Err()
	}
	warn(w.making(func() error { return wanted.Apply(ctx) }, w.hostObject(state.KindResolver, wanted.Place())), wanted.Change())
	if names := w.names().Overridden(); len(names) > 0 {
		w.warn("/etc/hosts gives another address to "+strings.Join(names, ", "), "Remove those lines, or programs on this host will miss the cluster.")
	}
	return ctx.Err()
}

func (w *World) dropResolver(ctx context.Context, method resolver.Method) error {
	if err := method.Remove(ctx); err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) {
		r.Strike(func(o state.Object) bool { return o.Kind == state.KindResolver && o.Name == method.Place() })
	})
}

// undoResolver goes by the marks on the host, and not by the ledger, which may be lost.
func (w *World) undoResolver(ctx context.Context) error {
	var failures []error
	for _, method := range w.names().Methods() {
		failures = append(failures, method.Remove(ctx))
	}
	return errors.Join(failures...)
}
