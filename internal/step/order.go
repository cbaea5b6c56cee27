package step

import (
	"context"
	"slices"
)

// Until gives the steps up to and including the one with that id, or all if there is none.
func Until(steps []Step, id string) []Step {
	if last := slices.IndexFunc(steps, func(s Step) bool { return s.ID == id }); last >= 0 {
		return steps[:last+1]
	}
	return steps
}

// OneByOne makes each step need the one before it, and calls pause before any is applied.
// An error from pause ends the run.
func OneByOne(steps []Step, pause func(context.Context, Step) error) []Step {
	chained := slices.Clone(steps)
	for i, s := range steps {
		if i > 0 {
			chained[i].Needs = []string{steps[i-1].ID}
		}
		chained[i].Before = func(ctx context.Context) error { return pause(ctx, s) }
	}
	return chained
}
