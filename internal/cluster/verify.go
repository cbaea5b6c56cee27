package cluster

import (
	"context"
	"net/netip"

	"github.com/upikit/upikit/internal/kube/verify"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Verify builds and exposes a small app, requests its route through the load balancer, and deletes the app.
func Verify(ctx context.Context, o Options) (report.Verification, error) {
	c := newCommand(ctx, o)
	defer c.close()
	client, plan, err := c.installedAPI(ctx)
	if err != nil {
		return report.Verification{}, err
	}
	return verify.Run(ctx, verify.Cluster{
		Client: client, Domain: plan.Domain, Balancer: netip.AddrPortFrom(plan.Services, layout.PortHTTP),
		Progress: func(part, note string) { c.report.Waiting(engine.ID(part))(note) },
	})
}
