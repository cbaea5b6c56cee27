package services

import (
	"context"
	"errors"
	"slices"

	"github.com/upikit/upikit/internal/services/byhand"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// OthersServe says that the services are not upikit's: lab.yaml says so, or a student's still run.
func OthersServe(cluster *state.Cluster) bool {
	record := cluster.Record()
	return record.Plan.ExternalServices || record.StudentServes && byhand.Running(cluster.Hand())
}

// Expected is what someone else's services must provide now.
func Expected(cluster *state.Cluster) byhand.Services {
	record := cluster.Record()
	services := byhand.Services{Plan: record.Plan}
	if !record.Generation.BootstrapComplete.IsZero() {
		services.Plan.Nodes = record.Plan.Members()
	}
	// The files matter only while a node has yet to join.
	unbooted := func(node report.Node) bool { return !record.Generation.Boots[node.Name].Confirmed }
	if record.Generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.Members(), unbooted) {
		services.Files = servedFiles(cluster)
	}
	return services
}

// externalProvider is `services: external`.
type externalProvider struct{ Setup }

func (e externalProvider) check(ctx context.Context) engine.Result {
	if e.dir().Running() {
		return engine.Drifted("stop upikit's own services")
	}
	var results []engine.Result
	for _, missing := range Expected(e.State).Missing(ctx) {
		results = append(results, engine.Pending("%s", missing))
	}
	return engine.Merge(results...)
}

// apply can only lay the files out and say what is missing.
func (e externalProvider) apply(ctx context.Context) error {
	if err := errors.Join(powerUnit(e).apply(ctx), e.removeOwn(ctx), Stage(e.State)); err != nil {
		return err
	}
	var findings []report.Finding
	for _, missing := range Expected(e.State).Missing(ctx) {
		findings = append(findings, report.Finding{Severity: report.SeverityError, Message: missing})
	}
	if len(findings) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return report.Errorf(report.KindHost, "the services on %s are not upikit's, and are not ready", e.State.Record().Plan.Services).WithFindings(findings...).
		WithRemedy("Serve the files of %s on port 81; `upikit export` writes configs for dnsmasq, HAProxy and Apache. Then run `upikit up` again.", webRoot(e.State))
}

// studentProvider is the servers that a student started in a lesson. Once they fall short, upikit's own take over.
type studentProvider struct {
	externalProvider
	successor provider
}

func (s studentProvider) apply(ctx context.Context) error { return s.successor.apply(ctx) }

// dismissStudents makes way for upikit's own.
func (s Setup) dismissStudents(ctx context.Context) error {
	if present, err := state.Exists(s.State.Hand()); !present {
		return err
	}
	if err := s.stopStudents(ctx); err != nil {
		return err
	}
	return s.State.Update(func(r *state.Record) { r.StudentServes = false })
}

func (s Setup) stopStudents(ctx context.Context) error {
	record := s.State.Record()
	if present, err := state.Exists(s.State.Hand()); !present {
		return err
	}
	if err := byhand.Stop(ctx, s.State.Hand()); err != nil || record.Plan.ExternalServices || !record.Plan.NAT() {
		return err
	}
	return byhand.Release(ctx, record.Names().Bridge(), record.Plan.Services)
}
