package steps

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

const (
	// shutdownLimit is for all nodes. The workers get half, so that a stuck one leaves the control plane its time.
	shutdownLimit = 10 * time.Minute
	pressEvery    = 10 * time.Second
)

// Start lists the steps that bring an installed cluster back. They need nothing of the install-config.
func (w *World) Start() []engine.Step {
	workers := w.workers()
	workers.Needs = []string{"services"}
	return slices.Concat([]engine.Step{w.network(), w.services()}, w.exposing(), []engine.Step{w.resolver(), w.controlPlane(), workers}, w.waits())
}

// StopMachines lists the steps that shut the nodes down, or with force cut their power. Nothing is drained:
// with every node cordoned the last router could not be evicted. They write no state.
func (w *World) StopMachines(force bool) []engine.Step {
	var began time.Time
	stop := func(id, title string, wanted func(vm.DomainInfo) bool, wait func(context.Context, func(context.Context) error) error) engine.Step {
		return engine.Step{
			ID: id, Title: title, Kind: report.KindHost,
			Check: w.checking(func(ctx context.Context, hypervisor *fleet.Fleet) (engine.Result, error) {
				if began.IsZero() {
					began = time.Now()
				}
				left, err := w.powered(ctx, hypervisor, wanted)
				if len(left) == 0 && id == "stop-workers" {
					// A host that is away must not keep the others running. The next step names it.
					return engine.Done(), nil
				} else if len(left) == 0 {
					return engine.Done(), err
				}
				return engine.Pending("shut down %s", nodeNames(left)), nil
			}),
			Apply: w.acting(func(ctx context.Context, hypervisor *fleet.Fleet) error {
				return wait(ctx, func(ctx context.Context) error { return w.shutDown(ctx, hypervisor, wanted, force) })
			}),
		}
	}
	isWorker := func(d vm.DomainInfo) bool {
		node, _ := w.State.Record().Present().Node(d.Node)
		return node.Role == report.RoleWorker
	}
	workers := stop("stop-workers", "Shut the workers down", isWorker, func(ctx context.Context, shutDown func(context.Context) error) error {
		half, cancel := context.WithTimeout(ctx, shutdownLimit/2)
		defer cancel()
		_ = shutDown(half) // The next step takes up what is left, and reports it.
		return ctx.Err()
	})
	rest := stop("stop-control-plane", "Shut the control plane down", func(vm.DomainInfo) bool { return true }, func(ctx context.Context, shutDown func(context.Context) error) error {
		ctx, cancel := WithLimit(ctx, shutdownLimit-time.Since(began))
		defer cancel()
		return shutDown(ctx)
	})
	rest.Needs = []string{workers.ID}
	return []engine.Step{workers, rest}
}

func (w *World) powered(ctx context.Context, hypervisor *fleet.Fleet, wanted func(vm.DomainInfo) bool) ([]vm.DomainInfo, error) {
	if hypervisor == nil {
		return nil, nil
	}
	domains, err := hypervisor.Domains(ctx)
	own := owner(w.State.Record())
	return slices.DeleteFunc(domains, func(d vm.DomainInfo) bool { return d.Owner != own || d.State == "off" || !wanted(d) }), err
}

func nodeNames(domains []vm.DomainInfo) string {
	var names []string
	for _, domain := range domains {
		names = append(names, domain.Node)
	}
	return strings.Join(names, ", ")
}

// shutDown presses the button again and again, since a guest that is booting does not hear it.
func (w *World) shutDown(ctx context.Context, hypervisor *fleet.Fleet, wanted func(vm.DomainInfo) bool, force bool) error {
	var pressed time.Time
	for {
		left, err := w.powered(context.WithoutCancel(ctx), hypervisor, wanted)
		if len(left) == 0 {
			return err
		}
		err = nil
		if time.Since(pressed) > pressEvery {
			pressed = time.Now()
			for _, domain := range left {
				if force || domain.State == "crashed" {
					err = errors.Join(err, hypervisor.PowerOff(ctx, domain.Name, domain.Owner))
				} else {
					err = errors.Join(err, hypervisor.Shutdown(ctx, domain.Name, domain.Owner))
				}
			}
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return report.Errorf(report.KindHost, "%s did not shut down: %w", nodeNames(left), ctx.Err()).
				WithRemedy("`upikit logs %s` shows what it is doing. Run `upikit stop` to wait again, or add --force to cut the power.", left[0].Node)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// StopServices is the last step of a stop, since the nodes need the services until they are off.
func (w *World) StopServices() engine.Step {
	return engine.Step{
		ID: "stop-services", Title: "Stop the services", Needs: []string{"stop-control-plane"}, Kind: report.KindHost,
		Check: func(context.Context) engine.Result {
			// Machines that upikit cannot stop still need them.
			if !w.serve().Running() || slices.ContainsFunc(w.State.Record().Plan.Members(), func(n report.Node) bool { return n.External }) {
				return engine.Done()
			}
			return engine.Pending("stop `upikit serve`")
		},
		Apply: w.haltServices,
	}
}

// haltServices leaves their unit in place.
func (w *World) haltServices(ctx context.Context) error {
	if systemd.Booted() && w.serve().Running() {
		if err := w.unit().Stop(ctx); err != nil {
			return err
		}
	}
	return w.serve().Stop(ctx)
}

// StartBy is when the certificate expires that lets the API reach the kubelets. It warns of what else a stop now means.
func (w *World) StartBy(ctx context.Context) time.Time {
	const signerLifetime = 365 * 24 * time.Hour
	record := w.State.Record()
	if record.Generation.BootstrapComplete.IsZero() {
		return record.Generation.Rendered.Add(24 * time.Hour)
	}
	if time.Since(record.Generation.Rendered) < 24*time.Hour {
		w.note("", "the cluster is in its first day and has not renewed its first certificates; after %s its start takes longer, while it recovers them",
			record.Generation.Rendered.Add(24*time.Hour).Local().Format("2006-01-02 15:04"))
	}
	if client, err := w.api(); err == nil && (w.serve().Running() || w.othersServe()) {
		ctx, cancel := context.WithTimeout(ctx, lookLimit)
		defer cancel()
		if expiry, err := client.KubeletSignerExpiry(ctx); err == nil {
			return expiry
		}
	}
	// The first such certificate lasts a year, and any later one longer.
	return record.Generation.Rendered.Add(signerLifetime)
}
