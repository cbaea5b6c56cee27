package engine

import (
	"context"
	"time"
)

// WithLimit returns a context that times out after limit. If ctx already has a deadline, such as the timeout of the
// whole command, that deadline applies instead.
func WithLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if _, limited := ctx.Deadline(); limited {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
