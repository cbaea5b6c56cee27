package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/upikit/upikit/internal/host"
)

func gatherPaths(_ context.Context, s Subject) ([]host.Route, error) {
	return host.Routes(s.Record.Names().Bridge())
}

func judgeMTU(s Subject, paths []host.Route) verdict {
	mtu := cmp.Or(s.Record.Plan.MTU, 1500)
	// Ignore routes to single peers and to local bridges, because they do not lead to a registry.
	paths = slices.DeleteFunc(slices.Clone(paths), func(p host.Route) bool { return p.To.Bits() > 24 || (p.Bridge && !p.ViaGateway) })
	if len(paths) == 0 {
		return passed("no outbound route limits the nodes' MTU of %d", mtu)
	}
	narrowest := slices.MinFunc(paths, func(a, b host.Route) int { return cmp.Compare(a.MTU, b.MTU) })
	if narrowest.MTU >= mtu {
		return passed("the nodes' MTU of %d fits all outbound routes", mtu)
	}
	reinstall := ""
	if s.Record.Generation.AnyNodeBooted() {
		reinstall = " This change requires a new install: run `upikit destroy`, then `upikit up`."
	}
	return warned("the route to %s on %s has an MTU of %d, which is lower than the nodes' MTU of %d, so image pulls over this route may hang",
		narrowest.To, narrowest.Device, narrowest.MTU, mtu).
		withRemedy("Set `network: {mtu: %d}` in lab.yaml.%s", narrowest.MTU, reinstall)
}
