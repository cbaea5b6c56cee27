package engine

import (
	"context"
	"slices"
)

// OneByOne makes the steps run in sequence, and calls pause before each step is applied. An error from pause ends the
// run.
func OneByOne(steps []Step, pause func(context.Context, Step) error) []Step {
	chained := slices.Clone(steps)
	for i, s := range steps {
		if i > 0 {
			chained[i].Needs = []ID{steps[i-1].ID}
		}
		chained[i].Before = func(ctx context.Context) error { return pause(ctx, s) }
	}
	return chained
}
