package cluster

import (
	"context"

	"github.com/upikit/upikit/internal/systemd"
)

// stayAwake keeps the host from sleeping until the returned function is called. A host without logind is left as it is.
func (o Options) stayAwake(ctx context.Context, name string) (release func()) {
	lock, err := systemd.InhibitSleep(ctx, "Installing cluster "+name)
	if err != nil {
		return func() {}
	}
	return func() { _ = lock.Close() }
}
