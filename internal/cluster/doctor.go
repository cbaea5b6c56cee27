package cluster

import (
	"context"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Doctor runs every check of the host against the chosen cluster or, with none, the
// default one. It changes nothing, and without root says what it could not check.
func Doctor(ctx context.Context, o Options) (report.Checkup, error) {
	// A daemon that hangs is one of the things to report.
	patience, cancel := context.WithTimeout(ctx, doctor.LibvirtLimit)
	defer cancel()
	c := begin(patience, o)
	defer c.close()
	record, in, defaults, err := c.loadOrDefaults(ctx)
	if err != nil {
		return report.Checkup{}, err
	}
	alone, _, _ := in.Plan(record, config.Host{}) // The plan below reports the faults.
	facts := c.hostFacts(in, record, alone)
	taken, unseen := facts.claims(patience)
	free, _ := facts.freeMemory(patience) // The check of the hosts names one that is away.
	built, _, err := in.PlanDespiteClash(record, config.Host{Taken: taken, Free: free})
	if err != nil {
		return report.Checkup{}, err
	}
	in.Pin(&record, built)
	subject := c.install(state.View("", record), in).Preflight.Subject()
	subject.Claims = func() ([]plan.Claim, error) { return taken, unseen }
	checkup := doctor.Run(ctx, subject, doctor.Names(doctor.Always), o.SkipChecks)
	checkup.DefaultPlan = defaults
	return checkup, ctx.Err()
}
