package cluster

import (
	"context"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Doctor runs every host check for the selected cluster or, if there is none, for the default configuration. It changes
// nothing. Without root, it reports what it could not check.
func Doctor(ctx context.Context, o Options) (report.Checkup, error) {
	// Set a timeout, so that a hanging libvirt daemon is reported as a problem.
	libvirtCtx, cancel := context.WithTimeout(ctx, doctor.LibvirtLimit)
	defer cancel()
	c := newCommand(libvirtCtx, o)
	defer c.close()
	record, in, defaults, err := c.loadOrDefaults(ctx)
	if err != nil {
		return report.Checkup{}, err
	}
	filesPlan, _, _ := in.Plan(record, config.Host{}) // PlanDespiteClash reports any errors below.
	facts := c.hostFacts(in, record, filesPlan)
	taken, claimsErr := facts.claims(libvirtCtx)
	free, _ := facts.freeMemory(libvirtCtx) // The checks report an unreachable host.
	built, _, err := in.PlanAllowingOverlap(record, config.Host{Taken: taken, Free: free})
	if err != nil {
		return report.Checkup{}, err
	}
	in.Pin(&record, built)
	subject := c.install(state.View("", record), in).Preflight.Subject()
	subject.Claims = func() ([]plan.Claim, error) { return taken, claimsErr }
	checkup := doctor.Run(ctx, subject, doctor.Names(doctor.Always), o.SkipChecks)
	checkup.DefaultPlan = defaults
	return checkup, ctx.Err()
}
