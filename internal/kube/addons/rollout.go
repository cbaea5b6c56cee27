package addons

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
)

// rolloutGrace is how long an operator gets to show that it has noticed a change.
const rolloutGrace = 2 * time.Minute

// expectRollout is recorded before the change, so that an interrupted `up` still waits the next time.
func (in Installer) expectRollout(ctx context.Context, name string) error {
	if _, expected := in.recorded().Rollouts[name]; expected || name == "" {
		return nil
	}
	operators, err := in.Client.Operators(ctx)
	for _, operator := range operators {
		if operator.Name == name {
			return in.record(func(a *state.Addons) { a.Rollouts = state.With(a.Rollouts, name, operator.Since) })
		}
	}
	return err
}

// settle first waits for the rollouts to begin: until then every operator still looks at rest.
func (in Installer) settle(ctx context.Context) error {
	expected := in.recorded().Rollouts
	if len(expected) == 0 {
		return nil
	}
	err := kube.Insist(ctx, rolloutGrace, in.Waiting, func() error {
		operators, err := in.Client.Operators(ctx)
		for _, operator := range operators {
			if before, found := expected[operator.Name]; found && !operator.Progressing && operator.Since.Equal(before) {
				return kube.NotYet("the " + operator.Name + " operator has yet to begin its rollout")
			}
		}
		return err
	})
	if errors.As(err, new(kube.NotYet)) && ctx.Err() == nil {
		in.Warn(warning.RolloutSlow, err.Error()+", and is no longer waited for", "Look at `upikit oc -- get clusteroperators`.")
	}
	rolledOut := kube.Expectation{InUse: true, Required: slices.Collect(maps.Keys(expected))}
	if err := in.Client.WaitOperators(ctx, rolledOut, in.Waiting); err != nil {
		return err
	}
	return in.record(func(a *state.Addons) { a.Rollouts = nil })
}
