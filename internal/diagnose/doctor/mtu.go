package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/upikit/upikit/internal/host"
)

func gatherPaths(_ context.Context, s Subject) ([]host.Path, error) {
	return host.Paths(s.Record.Names().Bridge())
}

func judgeMTU(s Subject, paths []host.Path) verdict {
	mtu := cmp.Or(s.Record.Plan.MTU, 1500)
	// Routes to single peers and to local bridges lead to no registry.
	paths = slices.DeleteFunc(slices.Clone(paths), func(p host.Path) bool { return p.To.Bits() > 24 || p.Bridge && !p.ViaGateway })
	if len(paths) == 0 {
		return passed("the host has no route out")
	}
	narrowest := slices.MinFunc(paths, func(a, b host.Path) int { return cmp.Compare(a.MTU, b.MTU) })
	if narrowest.MTU >= mtu {
		return passed("the nodes' MTU of %d fits every route out", mtu)
	}
	anew := ""
	if s.Record.Generation.AnyNodeBooted() {
		anew = " It takes a new install: `upikit destroy`, then `upikit up`."
	}
	return warned("the route to %s on %s has an MTU of %d, under the nodes' %d, so image pulls through it may hang", narrowest.To, narrowest.Device, narrowest.MTU, mtu).
		withRemedy("Set `network: {mtu: %d}` in lab.yaml.%s", narrowest.MTU, anew)
}
