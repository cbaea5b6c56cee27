package cluster

import "context"

// stayAwake keeps the host from sleeping until the returned function is called.
func (o Options) stayAwake(context.Context, string) (release func()) { return func() {} }
