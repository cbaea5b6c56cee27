package cluster

import (
	"context"
	"slices"

	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// settlePlan plans against the host and records the result, while no other cluster can choose a subnet.
func (o Options) settlePlan(ctx context.Context, cluster *state.Cluster, in inputs, libvirt *connection) error {
	if _, external := o.onExistingNetwork(cluster.Record()); !external {
		if _, err := libvirt.get(); err != nil && report.Classify(err, report.KindHost).Kind != report.KindHost {
			return err
		}
	}
	var err error
	if in.free, err = o.freeMemory(ctx, in, cluster.Record(), libvirt); err != nil {
		return err
	}
	unlock, err := o.store().LockSubnets(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	record := cluster.Record()
	taken, unseen := o.claims(ctx, record, libvirt)
	built, warnings, err := o.planDespiteClash(in, record, taken)
	if err != nil {
		return err
	}
	names := doctor.Names(doctor.Planning)
	if record.Plan.Cluster == "" {
		names = doctor.Names(doctor.Planning | doctor.Recording)
	}
	if unseen != nil {
		names = append(names, doctor.Libvirt)
	}
	pin(&record, in, built)
	subject := o.world(state.View(cluster.Paths, record), in, libvirt).Subject()
	subject.Claims = func() ([]plan.Claim, error) { return taken, unseen }
	findings := doctor.Run(ctx, subject, names, o.SkipChecks).Findings()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := doctor.Refusal(kindOf(findings), findings); err != nil {
		return err
	}
	if unseen != nil {
		return unseen
	}
	// The doctor step gives the checks' warnings.
	if !o.Quiet {
		o.emitFindings(warnings)
	}
	return cluster.Update(func(r *state.Record) { pin(r, in, built) })
}

// planDespiteClash keeps clear of what is taken where it has the choice, and otherwise
// leaves the clash to the subnet check, which can be skipped.
func (o Options) planDespiteClash(in inputs, record state.Record, taken []plan.Claim) (report.Plan, []report.Finding, error) {
	if built, warnings, err := o.plan(in, record, taken); err == nil {
		return built, warnings, nil
	}
	return o.plan(in, record, nil)
}

// kindOf counts a clashing subnet as a fault of the files, as `plan` does, unless the host has faults too.
func kindOf(findings []report.Finding) report.Kind {
	if slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity == report.SeverityError && f.ID != doctor.Subnet }) {
		return report.KindHost
	}
	return report.KindConfig
}
