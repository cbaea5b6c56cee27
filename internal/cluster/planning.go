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

// draft contains a cluster's input files, and the plan built from them before the host is queried.
type draft struct {
	record state.Record
	in     config.Inputs
	plan   report.Plan
}

// checkedDraft reads the input files and builds their plan. If no node has booted yet, it also validates the files that
// they refer to.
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

// openAndPlan locks the cluster that the input files describe, and saves their plan. The caller must release the
// session.
func (c *command) openAndPlan(ctx context.Context, name string) (*session, steps.Install, error) {
	record, existed, err := c.loader.Recorded(ctx)
	if err != nil {
		return nil, steps.Install{}, err
	}
	// Reject invalid files before anything is created, including the state directory.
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
		err = s.confirmAndSave(ctx, d)
	}
	if err != nil {
		s.release()
		return nil, steps.Install{}, err
	}
	return s, s.useFiles(d.in), nil
}

// confirmAndSave asks for any confirmation that the draft requires, and then saves its plan.
func (s *session) confirmAndSave(ctx context.Context, d draft) error {
	// If the record is out of date, fail before asking a question or saving a plan.
	if d.record.Plan.Cluster != "" {
		if err := s.runtime.Disks.RequireRecorded(ctx); err != nil {
			return err
		}
	}
	if err := s.confirmOtherDirectory(ctx, d); err != nil {
		return err
	}
	if err := s.confirmDataLoss(ctx, d.plan); err != nil {
		return err
	}
	return s.planAndSave(ctx, s.cluster, d, func() error { return d.in.SavePiped(s.cluster.Paths) })
}

func otherDirectoryMessage(record state.Record) string {
	return fmt.Sprintf("cluster %s was created from the files in %s, which differ from the files you are using now", record.Plan.Cluster, record.Sources.Dir())
}

// confirmOtherDirectory asks for confirmation before the files in another directory are applied to an existing cluster
// with the same name.
func (s *session) confirmOtherDirectory(ctx context.Context, d draft) error {
	if !s.loader.CreatedFromOtherFiles(ctx, d.in, d.record) {
		return nil
	}
	return s.confirm("The %s. Update the cluster to match your current files, and delete the users and nodes that they do not list?",
		otherDirectoryMessage(d.record))
}

// planAndSave builds the plan for this host and saves it. Meanwhile, no other cluster can choose a subnet. beforeSave
// is called after the plan has passed every check.
func (s *session) planAndSave(ctx context.Context, cluster *state.Cluster, d draft, beforeSave func() error) error {
	record := cluster.Record()
	facts := s.hostFacts(d.in, record, d.plan)
	if !facts.onExistingNetwork() {
		// An invalid URI is a configuration error. The checks below explain any other connection failure.
		if _, err := s.libvirt.Get(d.in.Lab.Libvirt.URI); err != nil && report.Classify(err, report.KindHost).Kind != report.KindHost {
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
	taken, claimsErr := facts.claims(ctx)
	built, warnings, err := d.in.PlanAllowingOverlap(record, config.Host{Taken: taken, Free: free})
	if err != nil {
		return err
	}
	names := doctor.Names(doctor.Planning)
	if record.Plan.Cluster == "" {
		names = doctor.Names(doctor.Planning | doctor.Recording)
	}
	if claimsErr != nil {
		names = append(names, doctor.Libvirt)
	}
	d.in.Pin(&record, built)
	subject := s.install(state.View(cluster.Paths, record), d.in).Preflight.Subject()
	subject.Claims = func() ([]plan.Claim, error) { return taken, claimsErr }
	findings := doctor.Run(ctx, subject, names, s.options.SkipChecks).Findings()
	if err := ctx.Err(); err != nil {
		return cmp.Or(claimsErr, err)
	}
	if err := cmp.Or(doctor.Refusal(errorKindFor(findings), findings), claimsErr); err != nil {
		return err
	}
	// The warnings from the checks are not reported here, because the doctor step reports them.
	s.warnAboutFiles(warnings)
	if err := beforeSave(); err != nil {
		return err
	}
	return cluster.Update(func(r *state.Record) { d.in.Pin(r, built) })
}

// errorKindFor returns the error kind for failed checks. A subnet conflict is a configuration error, as it is in
// `plan`, unless another host check failed too.
func errorKindFor(findings []report.Finding) report.Kind {
	if slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity == report.SeverityError && f.ID != doctor.Subnet }) {
		return report.KindHost
	}
	return report.KindConfig
}
