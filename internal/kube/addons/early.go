package addons

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
)

const (
	earlyInterval = 2 * time.Second
	// blockingFaultLimit is how long a fault may last while the install waits for nothing else.
	blockingFaultLimit = 3 * time.Minute
	// faultLimit is how long a fault may last while other operators have not settled either. The cluster may only be
	// slow, but those operators may also depend on the one with the fault.
	faultLimit = 30 * time.Minute
)

// DuringInstall calls wait, which waits until the operators of a new cluster have settled. If begin is true, it
// meanwhile sets up each early part as soon as the part is ready. In any case it takes back a part that keeps its
// operator from settling, because an interrupted run may have set one up. Only wait and ctx can make it fail.
func (in Installer) DuringInstall(ctx context.Context, begin bool, wait func(context.Context) error) error {
	if !begin && len(in.recorded().Early) == 0 {
		return wait(ctx)
	}
	setup := newEarlySetup(in, in.installParts())
	setup.closed = !begin
	return setup.during(ctx, wait)
}

// earlySetup sets up and watches the early parts during an install.
type earlySetup struct {
	Installer
	parts []EarlyPart

	// mu is held for a whole round, and guards the fields below.
	mu sync.Mutex
	// closed is true if no more parts may be set up.
	closed bool
	// finished contains the parts that need no more attempts in this run.
	finished map[string]bool
	faults   map[string]faultTimer
}

// faultTimer holds the times since which a part has had a fault, and since which the install has waited only for that.
type faultTimer struct{ since, blockingSince time.Time }

func newEarlySetup(in Installer, parts []EarlyPart) *earlySetup {
	return &earlySetup{Installer: in, parts: parts, finished: map[string]bool{}, faults: map[string]faultTimer{}}
}

func (s *earlySetup) during(ctx context.Context, wait func(context.Context) error) error {
	stopRounds := s.startRounds(ctx)
	defer stopRounds()
	if err := wait(ctx); err != nil {
		return err
	}
	s.close()
	if len(s.recorded().Rollouts) == 0 {
		return nil
	}
	// The operators may look settled only because they have not seen a change yet. If their rollouts are over, both of
	// these waits return at once.
	s.waitUntilNoticed(ctx, func() error { return s.checkNoticed(ctx) })
	if err := wait(ctx); err != nil {
		return err
	}
	stopRounds()
	return s.record(func(a *state.Addons) { a.Rollouts = nil })
}

// startRounds runs rounds in the background. It returns a function that ends them.
func (s *earlySetup) startRounds(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var rounds sync.WaitGroup
	rounds.Go(func() {
		for ctx.Err() == nil {
			s.round(ctx, time.Now())
			select {
			case <-ctx.Done():
			case <-time.After(earlyInterval):
			}
		}
	})
	return func() {
		cancel()
		rounds.Wait()
	}
}

// close waits for the current round, and leaves the parts that have not been set up to the addons step.
func (s *earlySetup) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

// round does what each part needs now. Anything that fails is tried again in the next round, or by the addons step.
func (s *earlySetup) round(ctx context.Context, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range s.parts {
		name := part.Name()
		if !s.closed && !s.finished[name] && !s.recorded().Early[name].TakenBack {
			s.setUp(ctx, part)
		}
		if early, changed := s.recorded().Early[name]; changed && !early.TakenBack {
			s.watchForFault(ctx, part, now)
		}
		// This is repeated in every round, because an operator can overwrite its config with an older copy.
		if s.recorded().Early[name].TakenBack {
			_ = s.converge(ctx, part.TakeBack)
		}
	}
}

// setUp makes a part's changes if the part is ready. If a change is rejected, it marks the part to be taken back.
func (s *earlySetup) setUp(ctx context.Context, part EarlyPart) {
	if ready, err := part.Ready(ctx); !ready || err != nil {
		return
	}
	name := part.Name()
	err := s.converge(ctx, func(ctx context.Context) ([]Change, error) {
		changes, err := part.Changes(ctx)
		if err != nil || len(changes) == 0 {
			return nil, err
		}
		return changes, s.recordEarly(name, state.EarlyAddon{})
	})
	if ctx.Err() != nil || kube.IsRetryable(err) {
		return
	}
	s.finished[name] = true
	if _, changed := s.recorded().Early[name]; err == nil || !changed {
		return
	}
	if s.recordEarly(name, state.EarlyAddon{TakenBack: true}) == nil {
		s.Warn(warning.AddonTakenBack, fmt.Sprintf("%s: %v; continuing the install without this add-on", name, err),
			"The addons step tries again after the install.")
	}
}

// watchForFault marks a part to be taken back if its fault has lasted too long.
func (s *earlySetup) watchForFault(ctx context.Context, part EarlyPart, now time.Time) {
	name := part.Name()
	fault, err := part.Fault(ctx)
	if err != nil {
		return
	}
	if fault == "" {
		delete(s.faults, name)
		return
	}
	timer, known := s.faults[name]
	if !known {
		timer = faultTimer{since: now, blockingSince: now}
	}
	if !s.othersHaveSettled(ctx) {
		timer.blockingSince = now
	}
	s.faults[name] = timer
	if now.Sub(timer.blockingSince) < blockingFaultLimit && now.Sub(timer.since) < faultLimit {
		return
	}
	if s.recordEarly(name, state.EarlyAddon{TakenBack: true, Fault: fault}) == nil {
		s.Warn(warning.AddonTakenBack, fmt.Sprintf("%s: %s; continuing the install without this add-on", name, fault),
			"After the install, fix the cause and run `upikit up` again.")
	}
}

// othersHaveSettled reports whether all operators have settled, except those that an early part can hold up.
func (s *earlySetup) othersHaveSettled(ctx context.Context) bool {
	affected := []string{registryOperator, "ingress", authenticationOperator, "console"}
	operators, err := s.Client.Operators(ctx)
	return err == nil && !slices.ContainsFunc(operators, func(o kube.Operator) bool {
		return !o.Settled() && !slices.Contains(affected, o.Name)
	})
}

// checkNoticed returns a [kube.NotReadyError] if an operator has not acted on a change yet.
func (s *earlySetup) checkNoticed(ctx context.Context) error {
	for _, part := range s.parts {
		early, changed := s.recorded().Early[part.Name()]
		observable, canTell := part.(observablePart)
		if !changed || early.TakenBack || !canTell {
			continue
		}
		if err := observable.checkObserved(ctx); err != nil {
			return err
		}
	}
	return s.checkRolloutsStarted(ctx)
}

func (s *earlySetup) recordEarly(name string, early state.EarlyAddon) error {
	return s.record(func(a *state.Addons) { a.Early = state.With(a.Early, name, early) })
}
