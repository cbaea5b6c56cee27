package cluster

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// draft is a cluster's files, and the plan that they give before the host is asked.
type draft struct {
	record state.Record
	in     config.Inputs
	plan   report.Plan
}

// checkedDraft reads and plans the files. While an install can still use them, it also checks the files that they name.
func (c *command) checkedDraft(ctx context.Context, record state.Record) (draft, error) {
	in, err := c.loader.Load(ctx, record)
	if err != nil {
		return draft{}, err
	}
	built, _, err := in.Plan(record, config.Host{})
	if err == nil && !record.Generation.AnyNodeBooted() {
		var warnings []report.Finding
		warnings, err = in.CheckExtras(ctx, built)
		c.warnAboutFiles(warnings)
	}
	return draft{record: record, in: in, plan: built}, err
}

func (c *command) warnAboutFiles(warnings []report.Finding) {
	if !c.options.Quiet {
		c.report.Findings(warnings...)
	}
}

// openAndPlan takes the cluster that the files describe, and records their plan. The caller releases the session.
func (c *command) openAndPlan(ctx context.Context, name string) (*session, steps.Install, error) {
	record, existed, err := c.loader.Recorded(ctx)
	if err != nil {
		return nil, steps.Install{}, err
	}
	// Faulty files are refused before anything is made, the state directory included.
	d, err := c.checkedDraft(ctx, record)
	if err != nil {
		return nil, steps.Install{}, err
	}
	s, err := c.lock(ctx, name)
	if err != nil {
		return nil, steps.Install{}, err
	}
	// Another command may have changed the record before this one had the lock.
	if locked := s.cluster.Record(); (existed || locked.Plan.Cluster != "") && !reflect.DeepEqual(locked, record) {
		d, err = c.checkedDraft(ctx, locked)
	}
	if err == nil {
		err = s.agreeAndSave(ctx, d)
	}
	if err != nil {
		s.release()
		return nil, steps.Install{}, err
	}
	return s, s.useFiles(d.in), nil
}

func (s *session) agreeAndSave(ctx context.Context, d draft) error {
	// No plan is saved, and no question asked, on a record that is out of date.
	if d.record.Plan.Cluster != "" {
		if err := s.runtime.Disks.RefuseUnrecorded(ctx); err != nil {
			return err
		}
	}
	if err := s.agreeToOrigin(ctx, d); err != nil {
		return err
	}
	if err := s.agreeToLosses(ctx, d.plan); err != nil {
		return err
	}
	return s.planAndSave(ctx, s.cluster, d, func() error { return d.in.KeepPiped(s.cluster.Paths) })
}

func otherOriginText(record state.Record) string {
	return fmt.Sprintf("cluster %s was made from the files in %s, which differ from these", record.Plan.Cluster, record.Sources.Dir())
}

// agreeToOrigin asks before a second directory's files take over a cluster of the same name.
func (s *session) agreeToOrigin(ctx context.Context, d draft) error {
	if !s.loader.OtherOrigin(ctx, d.in, d.record) {
		return nil
	}
	return s.ask("The %s. Change it to match these files, and delete the users and nodes that they do not list?", otherOriginText(d.record))
}

// planAndSave plans against the host and records the result, while no other cluster can choose a subnet.
// beforeSave runs once nothing can refuse the plan.
func (s *session) planAndSave(ctx context.Context, cluster *state.Cluster, d draft, beforeSave func() error) error {
	record := cluster.Record()
	facts := s.hostFacts(d.in, record, d.plan)
	if !facts.onExistingNetwork() {
		// A wrong URI is a fault of the files. The checks below explain any other failure.
		if _, err := s.libvirt.At(d.in.Lab.Libvirt.URI); err != nil && report.Classify(err, report.KindHost).Kind != report.KindHost {
			return err
		}
	}
	free, err := facts.freeMemory(ctx)
	if err != nil {
		return err
	}
	unlock, err := s.store.LockSubnets(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	taken, unseen := facts.claims(ctx)
	built, warnings, err := d.in.PlanDespiteClash(record, config.Host{Taken: taken, Free: free})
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
	d.in.Pin(&record, built)
	subject := s.install(state.View(cluster.Paths, record), d.in).Preflight.Subject()
	subject.Claims = func() ([]plan.Claim, error) { return taken, unseen }
	findings := doctor.Run(ctx, subject, names, s.options.SkipChecks).Findings()
	if err := ctx.Err(); err != nil {
		return cmp.Or(unseen, err)
	}
	if err := cmp.Or(doctor.Refusal(kindOf(findings), findings), unseen); err != nil {
		return err
	}
	// The doctor step gives the checks' warnings.
	s.warnAboutFiles(warnings)
	if err := beforeSave(); err != nil {
		return err
	}
	return cluster.Update(func(r *state.Record) { d.in.Pin(r, built) })
}

// kindOf counts a clashing subnet as a fault of the files, as `plan` does, unless the host has faults too.
func kindOf(findings []report.Finding) report.Kind {
	if slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity == report.SeverityError && f.ID != doctor.Subnet }) {
		return report.KindHost
	}
	return report.KindConfig
}
