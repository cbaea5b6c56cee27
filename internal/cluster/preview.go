package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Validate checks install-config.yaml, lab.yaml, and the manifests and Butane files that they refer to. It does not
// check the host. It returns the plan and the warnings.
func Validate(ctx context.Context, o Options) (report.Plan, []report.Finding, error) {
	c := newCommand(ctx, o)
	defer c.close()
	record, _, err := c.loader.Recorded(ctx)
	if err != nil && c.loader.LocalFile() == "" {
		return report.Plan{}, nil, err
	}
	in, err := c.loader.Load(ctx, record)
	if err != nil {
		return report.Plan{}, nil, err
	}
	built, warnings, err := in.Plan(state.Record{}, config.Host{})
	if err != nil {
		return built, warnings, err
	}
	in.Objects = c.offlineObjects(in)
	more, err := in.CheckExtras(ctx, built)
	return built, slices.Concat(warnings, more, uncheckedObjectWarnings(ctx, in)), err
}

// Plan reports what `up` would do. It works without root and without libvirt, and reports what it could not check.
func Plan(ctx context.Context, o Options) (report.Preview, error) {
	c := newCommand(ctx, o)
	defer c.close()
	record, in, err := c.load(ctx)
	if err != nil {
		return report.Preview{}, err
	}
	record = currentRecord(ctx, c, record)
	preview := report.Preview{Release: cmp.Or(record.RunningVersion(), in.Lab.Installer, in.Lab.Release, "stable")}
	filesPlan, _, _ := in.Plan(record, config.Host{}) // The second call to Plan reports any errors.
	facts := c.hostFacts(in, record, filesPlan)
	taken, claimsErr := facts.claims(ctx)
	free, memoryErr := facts.freeMemory(ctx)
	if claimsErr != nil {
		preview.Unobserved = append(preview.Unobserved, "the existing networks: "+claimsErr.Error())
	}
	if memoryErr != nil {
		preview.Unobserved = append(preview.Unobserved, "the free memory of the hosts: "+memoryErr.Error())
	}
	if err := ctx.Err(); err != nil {
		return report.Preview{}, cmp.Or(claimsErr, memoryErr, err)
	}
	preview.Plan, preview.Findings, err = in.Plan(record, config.Host{Taken: taken, Free: free})
	if err != nil {
		return report.Preview{}, err
	}
	if c.loader.CreatedFromOtherFiles(ctx, in, record) && !slices.Contains(in.Lab.AcceptWarnings, warning.OtherDirectory) {
		preview.Findings = append(preview.Findings, report.Finding{
			Severity: report.SeverityWarning, ID: string(warning.OtherDirectory), Message: otherDirectoryMessage(record),
			Remedy: "`upikit up` will ask before it updates the cluster to match your current files. " +
				"To create a second cluster instead, change metadata.name in the install-config.",
		})
	}
	in.Objects = c.offlineObjects(in)
	preview.Unobserved = append(preview.Unobserved, uncheckedObjects(ctx, in)...)
	// As in `up`, the files that lab.yaml refers to are checked only until the first node boots.
	if !record.Generation.AnyNodeBooted() {
		if err := in.PreviewExtras(ctx, &preview); err != nil {
			return report.Preview{}, err
		}
	}
	paths, err := c.store.Paths(preview.Cluster)
	if err != nil {
		return report.Preview{}, err
	}
	if drill, running := paths.Drill(); running {
		preview.Findings = append(preview.Findings, warning.New(warning.DrillRunning,
			drill.Public().Title()+" is running; `upikit up` does not repair it", "Run `upikit drill stop` to repair the cluster."))
	}
	in.Pin(&record, preview.Plan)
	install := steps.NewInstall(c.env(), state.View(paths, record), in, c.cache(in.Lab.ReleaseURL))
	preview.Steps = engine.Check(ctx, install.Up())
	return preview, nil
}
