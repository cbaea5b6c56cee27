package steps

import (
	"context"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// The probes are the step's Apply, so `plan` only names them.
func (w *World) doctor() engine.Step {
	return engine.Step{ID: "doctor", Title: "Check the host", Kind: report.KindHost, Check: w.checkDoctor, Apply: w.applyDoctor}
}

func (w *World) checkDoctor(ctx context.Context) engine.Result {
	names, err := w.dueChecks(ctx)
	switch {
	case err != nil:
		return engine.Unknown(err)
	case len(names) == 0:
		return engine.Done()
	}
	return engine.Pending("check %s", strings.Join(names, ", "))
}

func (w *World) applyDoctor(ctx context.Context) error {
	names, err := w.dueChecks(ctx)
	if err != nil {
		return err
	}
	return w.heed(ctx, "doctor", doctor.Run(ctx, w.Subject(), names, nil).Checks)
}

// dueChecks lists the checks that matter to the work that is left.
func (w *World) dueChecks(ctx context.Context) ([]string, error) {
	record := w.State.Record()
	var when doctor.Occasion
	if record.Generation.NodesComplete.IsZero() {
		when |= doctor.Installing
	}
	if !record.Generation.Frozen() {
		when |= doctor.Starting
		// Otherwise the release step runs these, once it knows the image.
		if w.releaseState().State == report.StepDone {
			when |= doctor.Released
		}
	} else if all, err := w.allRunning(ctx, record); err != nil {
		return nil, err
	} else if !all {
		when |= doctor.Starting
	}
	return slices.DeleteFunc(doctor.Names(when), func(name string) bool {
		return slices.Contains(w.SkipChecks, name) || !doctor.Applies(name, record.Plan)
	}), nil
}

func (w *World) allRunning(ctx context.Context, record state.Record) (bool, error) {
	hypervisor := w.hypervisors()
	if hypervisor == nil {
		return true, nil
	}
	domains, err := hypervisor.Domains(ctx)
	return !slices.ContainsFunc(record.Plan.Members(), func(node report.Node) bool {
		return !node.External && !slices.ContainsFunc(domains, func(d vm.DomainInfo) bool { return d.Name == record.Names().Domain(node.Name) && d.State == "running" })
	}), err
}

// examineRelease runs the checks that had to wait for the release.
func (w *World) examineRelease(ctx context.Context) error {
	record := w.State.Record()
	// A cluster outside the store is only being rendered, for machines that may be anywhere.
	if home, _ := w.Store.Paths(record.Plan.Cluster); home != w.State.Paths || record.Generation.Frozen() {
		return nil
	}
	checks := doctor.Run(ctx, w.Subject(), doctor.Names(doctor.Released), w.SkipChecks).Checks
	// The doctor step has given the CPU's warnings.
	return w.heed(ctx, "release", slices.DeleteFunc(checks, func(c report.Check) bool { return c.Name == doctor.CPU && c.Status == report.CheckWarning }))
}

// heed stops on an error, and otherwise passes on the warnings and what could not be looked at.
func (w *World) heed(ctx context.Context, stepID string, checks []report.Check) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := doctor.Refusal(report.KindHost, report.Checkup{Checks: checks}.Findings()); err != nil {
		return err
	}
	for _, check := range checks {
		if check.Finding != nil {
			w.Emit(report.Event{Type: report.EventFinding, StepID: stepID, Finding: check.Finding})
		} else if check.Status == report.CheckUnknown {
			w.note(stepID, "could not check %s: %s", check.Name, check.Summary)
		}
	}
	return nil
}

// Subject is the cluster as the checks of the host see it.
func (w *World) Subject() doctor.Subject {
	subject := doctor.Subject{Record: w.State.Record(), Install: w.Install, Emulate: w.Lab.Libvirt.Emulate, Libvirt: w.home, Hosts: w.Libvirt}
	subject.Cached = w.cacheHolds
	if record := &subject.Record; !record.Generation.Frozen() && w.releaseState().State != report.StepDone {
		// The pin is about to be replaced, and only an exact name says by what.
		asked, _ := release.Parse(w.Lab.Release)
		record.Release = state.Release{}
		if w.Lab.Installer == "" {
			record.Release = state.Release{Name: asked.Name, Major: asked.Major, Minor: asked.Minor}
		}
	}
	// libvirt still shows the machines of a cluster whose record cannot be read.
	names, _ := w.Store.Names()
	for _, name := range names {
		if other, err := w.Store.Read(name); err == nil && other.Record().ID != subject.Record.ID {
			subject.Others = append(subject.Others, other.Record())
		}
	}
	return subject
}
