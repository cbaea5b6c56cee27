package steps

import (
	"context"

	"github.com/upikit/upikit/internal/step"
)

func (w *World) resolver() step.Step {
	return step.Step{ID: "resolver", Needs: []string{"services"}, Check: func(context.Context) step.Result { return step.Done() }}
}
