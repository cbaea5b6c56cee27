package steps

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/upikit/upikit/internal/services/byhand"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// othersServe says that the services are not upikit's: lab.yaml says so, or a student's still run.
func (w *World) othersServe() bool {
	record := w.State.Record()
	return record.Plan.ExternalServices || record.StudentServes && byhand.Running(w.State.Hand())
}

func (w *World) othersServices() byhand.Services {
	record := w.State.Record()
	services := byhand.Services{Plan: record.Plan}
	if !record.Generation.BootstrapComplete.IsZero() {
		services.Plan.Nodes = record.Plan.Members()
	}
	// The files matter only while a node has yet to join.
	unbooted := func(node report.Node) bool { return !record.Generation.Boots[node.Name].Confirmed }
	if record.Generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.Members(), unbooted) {
		services.Files = maps.Clone(w.servedFiles(w.servicesConfig()))
	}
	return services
}

func (w *World) checkOthersServices(ctx context.Context) engine.Result {
	if w.serve().Running() {
		return engine.Drifted("stop upikit's own services")
	}
	var results []engine.Result
	for _, missing := range w.othersServices().Missing(ctx) {
		results = append(results, engine.Pending("%s", missing))
	}
	return engine.Merge(results...)
}

// requireOthersServices can only lay the files out and say what is missing.
func (w *World) requireOthersServices(ctx context.Context) error {
	if err := errors.Join(w.stopOwnServices(ctx), w.Stage()); err != nil {
		return err
	}
	var findings []report.Finding
	for _, missing := range w.othersServices().Missing(ctx) {
		findings = append(findings, report.Finding{Severity: report.SeverityError, Message: missing})
	}
	if len(findings) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return report.Errorf(report.KindHost, "the services on %s are not upikit's, and are not ready", w.State.Record().Plan.Services).WithFindings(findings...).
		WithRemedy("Serve the files of %s on port 81; `upikit export` writes configs for dnsmasq, HAProxy and Apache. Then run `upikit up` again.", w.webRoot())
}

// dismissStudentsServices makes way for upikit's own.
func (w *World) dismissStudentsServices(ctx context.Context) error {
	if present, err := exists(w.State.Hand()); !present {
		return err
	}
	if err := w.stopStudentsServices(ctx); err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) { r.StudentServes = false })
}

func (w *World) stopStudentsServices(ctx context.Context) error {
	record := w.State.Record()
	if present, err := exists(w.State.Hand()); !present {
		return err
	}
	if err := byhand.Stop(ctx, w.State.Hand()); err != nil || record.Plan.ExternalServices || !record.Plan.NAT() {
		return err
	}
	return byhand.Release(ctx, record.Names().Bridge(), record.Plan.Services)
}

// withdrawBootstrap takes the bootstrap node out of the services, or asks for that.
func (w *World) withdrawBootstrap(ctx context.Context) error {
	if !w.othersServe() {
		return w.applyServices(ctx)
	}
	if err := w.Stage(); err != nil {
		return err
	}
	if w.othersServices().Serves(ctx, bootstrapFile) {
		w.warn("your web server still has "+bootstrapFile+", which holds the cluster's keys", "Delete it there, and take the bootstrap node out of your balancer.")
	}
	return nil
}
