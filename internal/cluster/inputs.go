package cluster

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// inputs are the two files as read, with the flags applied. They may be faulty until planned.
type inputs struct {
	install  *installconfig.Config
	lab      *labconfig.Lab
	sources  state.Sources
	findings []report.Finding
	// digest is the SHA-256 of the install-config. It is set only for a cluster whose nodes have booted.
	digest string
	// free is the memory of the hosts, where it has been asked for.
	free map[string]int
}

// read finds and reads the files. What was remembered of the cluster fills in for what is not given.
func (o Options) read(record state.Record) (inputs, error) {
	if err := o.checkFlags(); err != nil {
		return inputs{}, err
	}
	remembered := record.Sources
	file := cmp.Or(o.fileAtHand(), remembered.InstallConfig)
	if o.Cluster != "" {
		file = cmp.Or(o.File, remembered.InstallConfig, file)
	}
	if file == "" {
		return inputs{}, report.Errorf(report.KindConfig, "there is no install-config.yaml here").
			WithRemedy("`upikit init` writes one to start from; -f names one elsewhere.")
	}
	lab := o.Lab
	if lab == "" && absolute(file) == remembered.InstallConfig && present(remembered.Lab) {
		lab = remembered.Lab
	}
	lab = cmp.Or(lab, findYAML(filepath.Dir(file), "lab"), remembered.Lab)
	if err := o.requireRemembered(remembered, file, lab); err != nil {
		return inputs{}, err
	}

	in := inputs{lab: labconfig.Default(), sources: state.Sources{
		InstallConfig: absolute(file), Lab: absolute(lab),
		Release: cmp.Or(o.Release, remembered.Release), Installer: cmp.Or(program(o.Installer), remembered.Installer),
	}}
	in.install, in.findings = installconfig.Inspect(file)
	if lab != "" {
		var findings []report.Finding
		in.lab, findings = labconfig.Load(lab)
		in.findings = append(in.findings, findings...)
	}
	if record.Generation.Frozen() {
		in.digest = fileDigest(file)
	} else {
		in.findings = append(in.findings, o.rememberedFlags(remembered, in.lab)...)
	}
	in.lab.Release = cmp.Or(in.sources.Release, in.lab.Release)
	in.lab.Installer = cmp.Or(in.sources.Installer, in.lab.Installer)
	if in.install != nil && o.Cluster != "" && in.install.Name != o.Cluster && !report.HasErrors(in.findings) {
		return inputs{}, report.Errorf(report.KindUsage, "%s describes cluster %s, not %s", file, in.install.Name, o.Cluster).
			WithRemedy("Name the right file with -f, or leave --cluster out.")
	}
	return in, nil
}

// requireRemembered keeps a file that has gone missing from meaning "back to the defaults".
func (o Options) requireRemembered(remembered state.Sources, file, lab string) error {
	if file == remembered.InstallConfig && !present(file) {
		return report.Errorf(report.KindConfig, "the cluster was made from %s, which is gone", file).
			WithRemedy("Put it back, or name its new place with -f.")
	}
	if lab != "" && lab == remembered.Lab && !present(lab) {
		return report.Errorf(report.KindConfig, "the cluster was made with %s, which is gone", lab).
			WithRemedy("Put it back, or name its new place with --lab. An empty file gives the defaults.")
	}
	return nil
}

// program makes the path of a program absolute. A bare name that is no file here is looked up on PATH.
func program(path string) string {
	if found, err := exec.LookPath(path); err == nil && !present(path) {
		path = found
	}
	return absolute(path)
}

// plan builds the plan, and fails with every finding if one is an error. Otherwise it returns the warnings.
func (o Options) plan(in inputs, record state.Record, taken []plan.Claim) (report.Plan, []report.Finding, error) {
	input := plan.Input{Install: in.install, Lab: in.lab, Workers: o.Workers, Taken: taken, Free: in.free, HasDisk: record.HasDisk, Without: o.without, Leaving: record.Leaving, Unbooted: !record.Generation.Frozen()}
	if record.Plan.Cluster != "" {
		input.Pinned = &record.Plan
	}
	var built report.Plan
	findings := slices.Clone(in.findings)
	if in.installed(record) {
		input.Installed = true
		findings = asWarnings(findings, in.install.Path)
	}
	if in.install != nil {
		var more []report.Finding
		built, more = plan.Build(input)
		findings = append(findings, more...)
	}
	if !report.HasErrors(findings) {
		findings = append(findings, contradictions(built, in.lab, record)...)
	}
	if report.HasErrors(findings) {
		return report.Plan{}, nil, invalid(findings)
	}
	return built, findings, nil
}

func invalid(findings []report.Finding) error {
	return report.Errorf(report.KindConfig, "the configuration is not valid").WithFindings(findings...)
}
