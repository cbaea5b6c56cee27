package cluster

import (
	"context"
	"errors"
	"strings"

	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Rebuild installs the cluster anew, with the same name, addresses and release, and keeps its snapshots.
// All that can fail for want of a download or a valid input comes before anything is deleted.
// Where there is no cluster it is Up.
func Rebuild(ctx context.Context, o Options) (report.Summary, error) {
	if _, exists, err := o.recorded(); err != nil {
		return report.Summary{}, err
	} else if !exists {
		return Up(ctx, o, Pace{})
	}
	held, err := o.lock(ctx, "rebuild")
	if err != nil {
		return report.Summary{}, err
	}
	defer held.release()
	next, prepared, err := held.prepareAnew(ctx)
	if err != nil {
		untouched := report.Classify(errors.Join(err, held.cluster.RemoveUnusedGenerations()), report.KindOther)
		untouched.Remedy = strings.TrimSpace(untouched.Remedy + " The cluster is as it was.")
		return report.Summary{}, untouched
	}
	held.compose()
	replaced, err := engine.Run(ctx, []engine.Step{held.world.Become("replace", "Delete the old machines", next)}, held.emitStep)
	if err != nil {
		return report.Summary{}, err
	}
	// The host has been checked.
	held.world.SkipChecks = doctor.Names(doctor.Always)
	summary, err := held.up(ctx, Pace{})
	summary.Steps, summary.Changed = withEarlier(append(prepared, replaced...), summary.Steps), true
	return summary, err
}

// prepareAnew takes a draft of the record through the steps that touch no machine.
func (h *holding) prepareAnew(ctx context.Context) (_ state.Record, _ []report.Step, err error) {
	record := h.cluster.Record()
	renewed := record.Renewed()
	if h.Release != "" {
		// Even a channel that was followed before is followed again.
		renewed.Release = state.Release{}
	}
	if h.in, err = h.checkedInputs(ctx, renewed); err != nil {
		return renewed, nil, err
	}
	if record.Generation.Frozen() {
		if err := h.ask("Install cluster %s anew, and lose all data on its nodes?", record.Plan.Cluster); err != nil {
			return renewed, nil, err
		}
	}
	draft := h.cluster.Draft(renewed)
	if err := h.settlePlan(ctx, draft, h.in, h.libvirt); err != nil {
		return renewed, nil, err
	}
	outcomes, err := engine.Run(ctx, h.Options.world(draft, h.in, h.libvirt).Prepare(), h.emitStep)
	return draft.Record(), outcomes, err
}

// withEarlier puts steps that have run in place of their later checks.
func withEarlier(earlier, later []report.Step) []report.Step {
	ran := map[string]bool{}
	for _, s := range earlier {
		ran[s.ID] = true
	}
	for _, s := range later {
		if !ran[s.ID] {
			earlier = append(earlier, s)
		}
	}
	return earlier
}
