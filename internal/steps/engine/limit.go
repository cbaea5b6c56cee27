package engine

import (
	"context"
	"time"
)

// WithLimit applies a wait's limit unless the whole command has one.
func WithLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if _, limited := ctx.Deadline(); limited {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
