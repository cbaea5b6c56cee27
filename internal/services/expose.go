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

// Exposure is the task that offers the cluster to the LAN. The services hold the listeners, and undoing them closes the firewall.
type Exposure struct{ Setup }

// NeedsExposure says whether a cluster has anything to open or to close.
func NeedsExposure(record state.Record) bool {
	return record.Plan.Expose != nil || slices.ContainsFunc(record.Ledger, ofExposure)
}

func ofExposure(o state.Object) bool {
	return o.Kind == state.KindExposure || o.Kind == state.KindFirewall
}

// exposure is nil for none. Services that a student runs expose nothing.
func (e Exposure) exposure() *report.Expose {
	if OthersServe(e.State) {
		return nil
	}
	return e.State.Record().Plan.Expose
}

func isExposed(record state.Record, want *report.Expose) bool {
	return slices.ContainsFunc(record.Ledger, func(o state.Object) bool {
		if o.Kind != state.KindExposure || o.Phase != state.PhaseMade {
			return false
		}
		if o.Expose == nil {
			return o.Name == describeExposure(want)
		}
		return o.Expose.Address == want.Address && slices.Equal(o.Expose.Ports, want.Ports)
	})
}

// describeExposure must keep its wording, because older records have nothing else to compare.
func describeExposure(e *report.Expose) string {
	return fmt.Sprintf("ports %v of %s", e.Ports, e.Address)
}

func (e Exposure) firewall() firewall.Owner { return firewall.Owner(e.State.Record().ID) }

// Check compares the listeners and the firewall with the plan.
func (e Exposure) Check(ctx context.Context) engine.Result {
	expose, record := e.exposure(), e.State.Record()
	var results []engine.Result
	var wanted []firewall.Rule
	if expose == nil && slices.ContainsFunc(record.Ledger, ofExposure) {
		results = append(results, engine.Drifted("stop offering the cluster to the LAN"))
	}
	if expose != nil {
		var err error
		if wanted, err = wantedRules(ctx, expose); err != nil {
			return engine.Conflict(err)
		}
		if !isExposed(record, expose) {
			results = append(results, engine.Pending("offer the cluster on %s", describeExposure(expose)))
		}
		if seen, err := e.dir().Observe(ctx); err == nil && len(seen.Config.Unexposed) > 0 {
			results = append(results, engine.Drifted("%v", unexposedError(seen.Config)))
		}
	}
	changes, err := e.firewall().Changes(ctx, wanted)
	if err != nil {
		return engine.Merge(append(results, engine.Unknown(err))...)
	}
	told := map[firewall.Rule]bool{}
	for _, change := range changes {
		if !told[change.Rule] {
			told[change.Rule] = true
			results = append(results, engine.Pending("%s %s", map[bool]string{true: "open", false: "close"}[change.Open], change.Rule))
		}
	}
	return engine.Merge(results...)
}

// Apply opens and closes the firewall.
func (e Exposure) Apply(ctx context.Context) error {
	expose := e.exposure()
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
		// A rule for such a port would let the LAN reach whatever program has it.
		wanted = slices.DeleteFunc(wanted, func(r firewall.Rule) bool { return seen.Config.Unexposed[int(r.To.Port())] != "" })
		return errors.Join(unexposedError(seen.Config), e.setFirewall(ctx, wanted))
	}
	exposed := e.hostObject(state.KindExposure, describeExposure(expose))
	exposed.Expose = expose
	if err := e.setFirewall(ctx, wanted, exposed); err != nil {
		return err
	}
	domain := e.State.Record().Plan.Domain
	e.Report.Note(stepid.Expose, "for a Pi-hole or a router with dnsmasq: address=/api.%s/apps.%s/%s", domain, domain, expose.Address)
	if slices.Contains(expose.Ports, layout.PortDNS) {
		e.Report.Note(stepid.Expose, "or have it ask this host: server=/%s/%s", domain, expose.Address)
	}
	if slices.Contains(expose.Ports, layout.PortAPI) {
		e.Report.Note(stepid.Expose, "`upikit kubeconfig --lan` gives a kubeconfig for other machines")
	}
	return nil
}

// setFirewall leaves just the wanted rules in the firewall, and just them and the objects in the ledger.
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
		r.Strike(ofExposure)
		r.Enter(state.PhaseMade, objects...)
	})
}

// closeFirewall goes by the marks on the rules, and not by the ledger, which may be lost.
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
		addresses, _ := device.Addrs() // a device that has just gone has none
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.Equal(expose.Address.AsSlice()) {
				return firewall.Wanted(ctx, device.Name, *expose)
			}
		}
	}
	return nil, report.Errorf(report.KindHost, "expose.address %s is not one of this host's", expose.Address).
		WithRemedy("Give one that `ip -4 address` lists, in lab.yaml.")
}

func unexposedError(served control.Config) error {
	port := slices.Min(slices.Collect(maps.Keys(served.Unexposed)))
	return report.Errorf(report.KindHost, "port %d cannot be exposed: %s", port, served.Unexposed[port]).
		WithRemedy("Stop the program that `sudo ss -lntup sport = :%d` names, or leave the port out of expose.ports, and run `upikit up` again. The cluster's own services are running.", port)
}

// canExposeMore says that a port which the services could not open is free now. Without root they cannot try again, so they need a restart.
func canExposeMore(served control.Config) bool {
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
