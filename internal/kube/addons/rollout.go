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

// expectRollout records that an operator is about to start a rollout. It is called before the change, so that the
// next `up` still waits for the rollout if this one is interrupted.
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

// waitForRollouts waits for the recorded rollouts to finish. It first waits for them to start, because until then
// every operator still looks stable.
func (in Installer) waitForRollouts(ctx context.Context) error {
	expected := in.recorded().Rollouts
	if len(expected) == 0 {
		return nil
	}
	err := kube.Retry(ctx, rolloutGrace, in.Progress, func() error {
		operators, err := in.Client.Operators(ctx)
		for _, operator := range operators {
			if before, found := expected[operator.Name]; found && !operator.Progressing && operator.Since.Equal(before) {
				return kube.NotReadyError("the " + operator.Name + " operator has not started its rollout yet")
			}
		}
		return err
	})
	if errors.As(err, new(kube.NotReadyError)) && ctx.Err() == nil {
		in.Warn(warning.RolloutSlow, err.Error()+"; continuing without it", "Run `upikit oc -- get clusteroperators` to check the operators.")
	}
	rolledOut := kube.Expectation{InUse: true, Required: slices.Collect(maps.Keys(expected))}
	if err := in.Client.WaitOperators(ctx, rolledOut, in.Progress); err != nil {
		return err
	}
	return in.record(func(a *state.Addons) { a.Rollouts = nil })
}
