package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Validate checks both files, and the manifests and Butane files that they name. It
// does not look at the host. It returns the plan that they give, and the warnings.
func Validate(ctx context.Context, o Options) (report.Plan, []report.Finding, error) {
	record, _, err := o.recorded()
	if err != nil && o.fileAtHand() == "" {
		return report.Plan{}, nil, err
	}
	in, err := o.read(record)
	if err != nil {
		return report.Plan{}, nil, err
	}
	built, warnings, err := o.plan(in, state.Record{}, nil)
	if err != nil {
		return built, warnings, err
	}
	more, err := checkExtras(ctx, in, built)
	return built, append(warnings, more...), err
}

// Plan says what `up` would do. It needs neither root nor libvirt, and says what it could not look at.
func Plan(ctx context.Context, o Options) (report.Preview, error) {
	record, _, err := o.recorded()
	if err != nil {
		return report.Preview{}, err
	}
	in, err := o.read(record)
	if err != nil {
		return report.Preview{}, err
	}
	libvirt := connect(ctx, in.lab.Libvirt.URI)
	defer libvirt.close()
	preview := report.Preview{Release: cmp.Or(record.Release.Name, in.lab.Installer, in.lab.Release, "stable")}
	taken, err := o.claims(ctx, record, libvirt)
	if err != nil {
		preview.Unobserved = append(preview.Unobserved, err.Error())
	}
	if in.free, err = o.freeMemory(ctx, in, record, libvirt); err != nil {
		preview.Unobserved = append(preview.Unobserved, err.Error())
	}
	if preview.Plan, preview.Findings, err = o.plan(in, record, taken); err != nil {
		return report.Preview{}, err
	}
	// As in `up`, the files that lab.yaml names are checked only while an install can still use them.
	if !record.Generation.Frozen() {
		if err := previewExtras(ctx, in, &preview); err != nil {
			return report.Preview{}, err
		}
	}
	paths, err := o.store().Paths(preview.Cluster)
	if err != nil {
		return report.Preview{}, err
	}
	pin(&record, in, preview.Plan)
	preview.Steps = engine.Check(ctx, o.world(state.View(paths, record), in, libvirt).Up())
	return preview, nil
}

// pin puts a plan, and where it came from, in a record.
func pin(record *state.Record, in inputs, built report.Plan) {
	for _, node := range record.Leaving {
		if _, back := built.Node(node.Name); back {
			record.Returning = append(slices.Clip(record.Returning), node.Name)
		}
	}
	record.Leaving = leaving(built, *record)
	record.Plan, record.Sources = built, in.sources
	record.Settings = state.Settings{Emulate: in.lab.Libvirt.Emulate, ManualCSR: in.lab.CSR == "manual", NoDNS: in.lab.Host.NoDNS, Autostart: in.lab.Autostart}
	record.Libvirt = state.Libvirt{URI: in.lab.Libvirt.URI, Pool: in.lab.Libvirt.Pool}
}
