// Package preflight runs the doctor checks that are relevant to the remaining steps of an install.
package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Checks is the task that runs the checks. They run only in Apply, so `plan` lists them without running them.
type Checks struct {
	Fleet   machine.Fleet
	Release assets.Release
	// Store contains the host's other clusters.
	Store state.Store
	// Skip lists the checks to skip.
	Skip   []string
	Report engine.Reporter
}

// Check lists the checks that need to run.
func (p Checks) Check(ctx context.Context) engine.Result {
	names, err := p.dueChecks(ctx)
	switch {
	case err != nil:
		return engine.Unknown(err)
	case len(names) == 0:
		return engine.Done()
	}
	return engine.Pending("check %s", strings.Join(names, ", "))
}

// Apply runs the checks that are due.
func (p Checks) Apply(ctx context.Context) error {
	names, err := p.dueChecks(ctx)
	if err != nil {
		return err
	}
	return p.reportChecks(ctx, stepid.Doctor, doctor.Run(ctx, p.Subject(), names, nil).Checks)
}

// dueChecks lists the checks that are relevant to the remaining steps.
func (p Checks) dueChecks(ctx context.Context) ([]string, error) {
	record := p.Fleet.State.Record()
	var when doctor.Occasion
	if record.Generation.NodesComplete.IsZero() {
		when |= doctor.Installing
	}
	if !record.Generation.AnyNodeBooted() {
		when |= doctor.Starting
		// If the release is not pinned yet, the release step runs these checks once it knows the image.
		if p.Release.PinState().State == report.StepDone {
			when |= doctor.Released
		}
	} else if all, err := p.allRunning(ctx, record); err != nil {
		return nil, err
	} else if !all {
		when |= doctor.Starting
	}
	return slices.DeleteFunc(doctor.Names(when), func(name string) bool {
		return slices.Contains(p.Skip, name) || !doctor.Applies(name, record.Plan)
	}), nil
}

// AfterRelease runs the checks that require the release to be known.
func (p Checks) AfterRelease(ctx context.Context) error {
	record := p.Fleet.State.Record()
	if record.Generation.AnyNodeBooted() {
		return nil
	}
	checks := doctor.Run(ctx, p.Subject(), doctor.Names(doctor.Released), p.Skip).Checks
	// The doctor step has already reported the CPU warnings.
	checks = slices.DeleteFunc(checks, func(c report.Check) bool { return c.Name == doctor.CPU && c.Status == report.CheckWarning })
	return p.reportChecks(ctx, stepid.Release, checks)
}

// reportChecks returns an error if any check failed. Otherwise it reports the warnings and the checks that could not run.
func (p Checks) reportChecks(ctx context.Context, stepID engine.ID, checks []report.Check) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := doctor.Refusal(report.KindHost, report.Checkup{Checks: checks}.Findings()); err != nil {
		return err
	}
	for _, check := range checks {
		if check.Finding != nil {
			p.Report(report.Event{Type: report.EventFinding, StepID: string(stepID), Finding: check.Finding})
		} else if check.Status == report.CheckUnknown {
			p.Report.Note(stepID, "could not check %s: %s", check.Name, check.Summary)
		}
	}
	return nil
}

// Subject returns the description of the cluster that the host checks use.
func (p Checks) Subject() doctor.Subject {
	subject := doctor.Subject{
		Record:  p.Fleet.State.Record(),
		Install: p.Release.Install,
		Emulate: p.Release.Lab.Libvirt.Emulate,
		Libvirt: p.Fleet.PrimaryHypervisor,
		Hosts:   p.Fleet.Connect,
	}
	subject.Cached = p.Release.CacheContains
	if record := &subject.Record; !record.Generation.AnyNodeBooted() && p.Release.PinState().State != report.StepDone {
		// The pinned release is about to be replaced. The new release is known only if the user specified an exact name.
		asked, _ := release.Parse(p.Release.Lab.Release)
		if record.Release.Installer == "" && assets.PinSatisfies(record.Release, p.Release.Lab.Release) {
			// A rebuild keeps the release of an upgrade, and only has to download its installer.
			asked, _ = release.Parse(record.Release.Name)
		}
		record.Release = state.Release{}
		if p.Release.Lab.Installer == "" {
			record.Release = state.Release{Name: asked.Name, Major: asked.Major, Minor: asked.Minor}
		}
	}
	// Ignore errors: if a cluster's record cannot be read, libvirt still lists its VMs.
	names, _ := p.Store.Names()
	for _, name := range names {
		if other, err := p.Store.Read(name); err == nil && other.Record().ID != subject.Record.ID {
			subject.Others = append(subject.Others, other.Record())
		}
	}
	return subject
}

func (p Checks) allRunning(ctx context.Context, record state.Record) (bool, error) {
	domains, err := p.Fleet.Domains(ctx)
	for _, node := range record.Plan.Members() {
		running := slices.ContainsFunc(domains, func(d machine.Domain) bool { return d.Node == node.Name && d.State == "running" })
		if !node.External && !running {
			return false, err
		}
	}
	return true, err
}
