package steps

import (
	"context"

	"github.com/upikit/upikit/internal/step"
)

func (w *World) doctor() step.Step {
	return step.Step{ID: "doctor", Check: func(context.Context) step.Result { return step.Done() }}
}
