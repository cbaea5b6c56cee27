package services

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/host/firewall"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Exposure is the task that exposes the cluster to the LAN. The listeners belong to the services, and Manager.Undo
// removes the firewall rules.
type Exposure struct{ Setup }

// NeedsExposure reports whether a cluster has ports to expose, or exposed ports to close.
func NeedsExposure(record state.Record) bool {
	return record.Plan.Expose != nil || slices.ContainsFunc(record.Ledger, isExposureObject)
}

func isExposureObject(o state.Object) bool {
	return o.Kind == state.KindExposure || o.Kind == state.KindFirewall
}

// wantedExposure returns what the plan exposes, or nil for nothing. Services that the user runs are never exposed.
func (e Exposure) wantedExposure() *report.Expose {
	if UserManaged(e.State) {
		return nil
	}
	return e.State.Record().Plan.Expose
}

func isExposed(record state.Record, want *report.Expose) bool {
	return slices.ContainsFunc(record.Ledger, func(o state.Object) bool {
		if o.Kind != state.KindExposure || o.Phase != state.PhaseCreated {
			return false
		}
		if o.Expose == nil {
			return o.Name == describeExposure(want)
		}
		return o.Expose.Address == want.Address && slices.Equal(o.Expose.Ports, want.Ports)
	})
}

// describeExposure returns the name of an exposure in the ledger. Do not change the wording: in older records,
// this string is the only thing that can be compared.
func describeExposure(e *report.Expose) string {
	return fmt.Sprintf("ports %v of %s", e.Ports, e.Address)
}

func (e Exposure) firewall() firewall.Owner { return firewall.Owner(e.State.Record().ID) }

// Check compares the listeners and the firewall with the plan.
func (e Exposure) Check(ctx context.Context) engine.Result {
	expose := e.wantedExposure()
	record := e.State.Record()
	var results []engine.Result
	var wanted []firewall.Rule
	if expose == nil && slices.ContainsFunc(record.Ledger, isExposureObject) {
		results = append(results, engine.Drifted("stop exposing the cluster to the LAN"))
	}
	if expose != nil {
		var err error
		wanted, err = wantedRules(ctx, expose)
		if err != nil {
			return engine.Conflict(err)
		}
		if !isExposed(record, expose) {
			results = append(results, engine.Pending("expose the cluster on %s", describeExposure(expose)))
		}
		if seen, err := e.dir().Observe(ctx); err == nil && len(seen.Config.Unexposed) > 0 {
			results = append(results, engine.Drifted("try again to expose the cluster, because %v", unexposedError(seen.Config)))
		}
	}
	changes, err := e.firewall().Changes(ctx, wanted)
	if err != nil {
		return engine.Merge(append(results, engine.Unknown(err))...)
	}
	reported := map[firewall.Rule]bool{}
	for _, change := range changes {
		if !reported[change.Rule] {
			reported[change.Rule] = true
			action := "close"
			if change.Open {
				action = "open"
			}
			results = append(results, engine.Pending("%s %s", action, change.Rule))
		}
	}
	return engine.Merge(results...)
}

// Apply adds and removes firewall rules to match the plan.
func (e Exposure) Apply(ctx context.Context) error {
	expose := e.wantedExposure()
	if expose == nil {
		return e.setFirewall(ctx, nil)
	}
	wanted, err := wantedRules(ctx, expose)
	if err != nil {
		return err
	}
	seen, err := e.dir().Observe(ctx)
	if err != nil {
		return err
	}
	if len(seen.Config.Unexposed) > 0 {
		// Do not open a port that the services could not bind: the LAN would reach the other program that uses it.
		wanted = slices.DeleteFunc(wanted, func(r firewall.Rule) bool { return seen.Config.Unexposed[int(r.To.Port())] != "" })
		return errors.Join(unexposedError(seen.Config), e.setFirewall(ctx, wanted))
	}
	exposed := e.hostObject(state.KindExposure, describeExposure(expose))
	exposed.Expose = expose
	if err := e.setFirewall(ctx, wanted, exposed); err != nil {
		return err
	}
	domain := e.State.Record().Plan.Domain
	e.Report.Note(stepid.Expose,
		"to resolve the cluster's names on the LAN, add this line to Pi-hole or your router's dnsmasq: address=/api.%s/apps.%s/%s", domain, domain, expose.Address)
	if slices.Contains(expose.Ports, layout.PortDNS) {
		e.Report.Note(stepid.Expose, "or forward the cluster's domain to this host: server=/%s/%s", domain, expose.Address)
	}
	if slices.Contains(expose.Ports, layout.PortAPI) {
		e.Report.Note(stepid.Expose, "run `upikit kubeconfig --lan` to get a kubeconfig for other machines")
	}
	return nil
}

// setFirewall replaces the cluster's firewall rules with the wanted ones. It then replaces the exposure entries in
// the ledger with those rules and the given objects.
func (e Exposure) setFirewall(ctx context.Context, wanted []firewall.Rule, objects ...state.Object) error {
	changes, err := e.firewall().Changes(ctx, wanted)
	if err != nil {
		return err
	}
	for _, rule := range wanted {
		objects = append(objects, e.hostObject(state.KindFirewall, rule.String()))
	}
	if err := e.State.Track(func() error { return firewall.Apply(ctx, changes) }, objects...); err != nil {
		return err
	}
	return e.State.Update(func(r *state.Record) {
		r.RemoveFromLedger(isExposureObject)
		r.AddToLedger(state.PhaseCreated, objects...)
	})
}

// closeFirewall removes the cluster's firewall rules. It finds them by their owner marks, because the ledger may
// be lost.
func (e Exposure) closeFirewall(ctx context.Context) error {
	changes, err := e.firewall().Changes(ctx, nil)
	return errors.Join(err, firewall.Apply(ctx, changes))
}

func wantedRules(ctx context.Context, expose *report.Expose) ([]firewall.Rule, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list the host's interfaces: %w", err)
	}
	for _, device := range devices {
		addresses, _ := device.Addrs() // An interface that was just removed has no addresses.
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.Equal(expose.Address.AsSlice()) {
				return firewall.Wanted(ctx, device.Name, *expose)
			}
		}
	}
	return nil, report.Errorf(report.KindHost, "expose.address %s is not an address of this host", expose.Address).
		WithRemedy("Run `ip -4 address`, and set expose.address in lab.yaml to one of the addresses listed.")
}

func unexposedError(served control.Config) error {
	port := slices.Min(slices.Collect(maps.Keys(served.Unexposed)))
	return report.Errorf(report.KindHost, "port %d cannot be exposed: %s", port, served.Unexposed[port]).
		WithRemedy("Run `sudo ss -lntup sport = :%d` to find the program that uses the port. "+
			"Stop that program or remove the port from expose.ports, then run `upikit up` again. "+
			"The cluster's own services are running.", port)
}

// failedPortIsFree reports whether a port that the services could not open is now free. The services have dropped
// root and cannot retry, so they must be restarted to open it.
func failedPortIsFree(served control.Config) bool {
	for port := range served.Unexposed {
		if isFree(netip.AddrPortFrom(served.Plan.Expose.Address, uint16(port))) {
			return true
		}
	}
	return false
}

func isFree(at netip.AddrPort) bool {
	listener, err := net.Listen("tcp4", at.String())
	if err != nil {
		return false
	}
	defer listener.Close()
	if at.Port() != layout.PortDNS {
		return true
	}
	udp, err := net.ListenPacket("udp4", at.String())
	return err == nil && udp.Close() == nil
}
