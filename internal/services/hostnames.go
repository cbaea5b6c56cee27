package services

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/host/resolver"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
)

// HostNames is the task that makes the cluster's names resolve on this host. That is for people and
// their browsers. The install does not need it, so it warns and never fails.
type HostNames struct{ Setup }

// Names is the cluster as the host's resolver is told of it.
func Names(cluster *state.Cluster) resolver.Cluster {
	record := cluster.Record()
	return resolver.Cluster{Owner: hostOwner(record), Plan: record.Plan, Bridge: record.Names().Bridge(), Dir: cluster.Serve()}
}

// resolverMethods gives the method to use, nil for none, and those that were used before it and must go.
func (h HostNames) resolverMethods(ctx context.Context) (wanted resolver.Method, unwanted []resolver.Method) {
	if !h.State.Record().Settings.NoDNS {
		wanted = Names(h.State).Choose(ctx)
	}
	record := h.State.Record()
	return wanted, slices.DeleteFunc(Names(h.State).Methods(), func(m resolver.Method) bool {
		return wanted != nil && m.Place() == wanted.Place() || !m.Present() && !record.Made(state.KindResolver, m.Place())
	})
}

// Check compares the host's resolver with the plan.
func (h HostNames) Check(ctx context.Context) engine.Result {
	wanted, unwanted := h.resolverMethods(ctx)
	var results []engine.Result
	for _, method := range unwanted {
		results = append(results, engine.Drifted("take the cluster's names out of %s", method.Place()))
	}
	switch {
	case wanted == nil:
	case !h.State.Record().Made(state.KindResolver, wanted.Place()):
		results = append(results, engine.Pending("%s", wanted.Change()))
	case !wanted.Current(ctx):
		results = append(results, engine.Drifted("%s", wanted.Change()))
	}
	return engine.Merge(results...)
}

// Apply changes the host's resolver.
func (h HostNames) Apply(ctx context.Context) error {
	wanted, unwanted := h.resolverMethods(ctx)
	// After an interrupt the host's resolver only seems not to answer, and the method in use would be removed.
	if err := ctx.Err(); err != nil {
		return err
	}
	warn := func(err error, change string) {
		if err != nil && ctx.Err() == nil {
			h.Report.Warn(warning.HostNames, fmt.Sprintf("could not %s: %v", change, err),
				"The install goes on, and `upikit oc` works without it. Fix that and run `upikit up` again, or set host.dns to false in lab.yaml.")
		}
	}
	for _, method := range unwanted {
		warn(h.dropResolver(ctx, method), "take the cluster's names out of "+method.Place())
	}
	if wanted == nil {
		return ctx.Err()
	}
	warn(h.State.Track(func() error { return wanted.Apply(ctx) }, h.hostObject(state.KindResolver, wanted.Place())), wanted.Change())
	if names := Names(h.State).Overridden(); len(names) > 0 {
		h.Report.Warn(warning.HostNames, "/etc/hosts gives another address to "+strings.Join(names, ", "), "Remove those lines, or programs on this host will miss the cluster.")
	}
	return ctx.Err()
}

func (h HostNames) dropResolver(ctx context.Context, method resolver.Method) error {
	if err := method.Remove(ctx); err != nil {
		return err
	}
	return h.State.Update(func(r *state.Record) {
		r.Strike(func(o state.Object) bool { return o.Kind == state.KindResolver && o.Name == method.Place() })
	})
}

// Undo goes by the marks on the host, and not by the ledger, which may be lost.
func (h HostNames) Undo(ctx context.Context) error {
	var failures []error
	for _, method := range Names(h.State).Methods() {
		failures = append(failures, method.Remove(ctx))
	}
	return errors.Join(failures...)
}
