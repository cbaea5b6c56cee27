package machine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// ShutdownTimeout is how long all of a cluster's nodes may take to shut down.
const ShutdownTimeout = 10 * time.Minute

// powerButtonInterval is how often the power button is pressed, because a guest that is still booting ignores it.
const powerButtonInterval = 10 * time.Second

// Shutdown is the task that turns nodes off. It writes no state.
type Shutdown struct {
	Fleet Fleet
	// Selects chooses the nodes by name.
	Selects func(node string) bool
	// Force powers the nodes off immediately instead of pressing the power button.
	Force bool
}

// poweredOnDomains lists the selected nodes that are not off, on the hosts that respond.
func (s Shutdown) poweredOnDomains(ctx context.Context) ([]Domain, error) {
	domains, err := s.Fleet.Domains(ctx)
	return slices.DeleteFunc(domains, func(d Domain) bool { return d.State == "off" || !s.Selects(d.Node) }), err
}

// Check reports which nodes still have to be shut down. It ignores an unreachable host while there are nodes to stop on
// other hosts.
func (s Shutdown) Check(ctx context.Context) engine.Result {
	left, err := s.poweredOnDomains(ctx)
	if len(left) > 0 {
		return engine.Pending("shut down %s", nodeNames(left))
	}
	if err != nil {
		return engine.Unknown(err)
	}
	return engine.Done()
}

// Apply shuts the nodes down, and returns once they are off.
func (s Shutdown) Apply(ctx context.Context) error {
	var pressed time.Time
	var left []Domain
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		now, err := s.poweredOnDomains(ctx)
		if ctx.Err() != nil && len(left) > 0 {
			return report.Errorf(report.KindHost, "%s did not shut down: %w", nodeNames(left), ctx.Err()).
				WithRemedy("Run `upikit logs %s` to see what the node is doing. Run `upikit stop` to wait again, or add --force to power it off immediately.", left[0].Node)
		}
		left = now
		if len(left) == 0 {
			return err
		}
		if time.Since(pressed) > powerButtonInterval {
			pressed = time.Now()
			if err := forEachParallel(left, func(d Domain) error { return s.stopDomain(ctx, d) }); err != nil {
				return err
			}
		}
		time.Sleep(pause)
	}
}

func (s Shutdown) stopDomain(ctx context.Context, domain Domain) error {
	// A node whose memory was only loaded would write to its disks during a shutdown, which makes that memory unusable.
	onlyLoaded := s.Fleet.State.Record().Memory[domain.Node].Saved() && hasNotRunYet(domain.Reason)
	return s.Fleet.On(domain.Host, func(hypervisor Hypervisor) error {
		if s.Force || onlyLoaded || domain.State == "crashed" {
			return hypervisor.PowerOff(ctx, domain.Name, domain.Owner)
		}
		return hypervisor.Shutdown(ctx, domain.Name, domain.Owner)
	})
}

func nodeNames(domains []Domain) string {
	var names []string
	for _, domain := range domains {
		names = append(names, domain.Node)
	}
	return strings.Join(names, ", ")
}
