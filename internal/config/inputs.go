package config

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Inputs are the two files as read, with the flags applied.
type Inputs struct {
	// Install is nil for a file that is unreadable, empty or not YAML. Such inputs give no plan.
	Install *installconfig.Config
	Lab     *labconfig.Lab
	Sources state.Sources
	// Digest is the SHA-256 of the install-config.
	Digest string

	findings             []report.Finding
	workers              *int
	workersSetBy         string
	without              string
	installData, labData []byte
}

// Host is what a plan must know of the hypervisors. With the zero value the files alone decide.
type Host struct {
	// Taken lists the networks in use, without the cluster's own.
	Taken []plan.Claim
	// Free has the MiB that each host has to spare, by its URI.
	Free map[string]int
}

// Plan builds the plan, and fails with every finding if one is an error. Otherwise it returns the warnings.
func (in Inputs) Plan(record state.Record, host Host) (report.Plan, []report.Finding, error) {
	input := plan.Input{
		Install: in.Install, Lab: in.Lab, Workers: in.workers, WorkersSetBy: in.workersSetBy, Without: in.without,
		Taken: host.Taken, Free: host.Free,
		HasDisk: record.HasDisk, Leaving: record.Leaving, Unbooted: !record.Generation.AnyNodeBooted(),
	}
	if record.Plan.Cluster != "" {
		input.Pinned = &record.Plan
	}
	var built report.Plan
	findings := slices.Clone(in.findings)
	if in.installed(record) {
		input.Installed = true
		findings = asWarnings(findings, in.Install.Path)
	}
	if in.Install != nil {
		var more []report.Finding
		built, more = plan.Build(input)
		findings = append(findings, more...)
	}
	if !report.HasErrors(findings) {
		findings = append(findings, contradictions(built, in.Lab, record)...)
	}
	findings = in.Lab.AcceptWarnings.Filter(findings)
	if report.HasErrors(findings) {
		return report.Plan{}, nil, invalid(findings)
	}
	return built, findings, nil
}

// PlanDespiteClash keeps clear of what is taken where it has the choice, and otherwise
// leaves the clash to the subnet check, which can be skipped.
func (in Inputs) PlanDespiteClash(record state.Record, host Host) (report.Plan, []report.Finding, error) {
	if built, warnings, err := in.Plan(record, host); err == nil {
		return built, warnings, nil
	}
	return in.Plan(record, Host{Free: host.Free})
}

func invalid(findings []report.Finding) error {
	return report.Errorf(report.KindConfig, "the configuration is not valid").WithFindings(findings...)
}

// installed reports whether the cluster's nodes were installed from this very install-config.
// Such a file must keep working when a later version of upikit checks it more strictly.
func (in Inputs) installed(record state.Record) bool {
	return in.Install != nil && record.Generation.AnyNodeBooted() && in.Digest == record.Generation.Inputs.File
}

// asWarnings turns the errors in an installed cluster's install-config into warnings.
func asWarnings(findings []report.Finding, file string) []report.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.File == file && finding.Severity == report.SeverityError {
			findings[i].Severity = report.SeverityWarning
			findings[i].ID = string(warning.InstalledConfig)
			findings[i].Remedy = "The cluster is already installed, so leave the file as it is for now. Before the next `upikit rebuild`: " + finding.Remedy
		}
	}
	return findings
}

// Settings are what a start needs of lab.yaml.
func (in Inputs) Settings() state.Settings {
	return state.Settings{
		Emulate:        in.Lab.Libvirt.Emulate,
		ManualCSR:      in.Lab.CSR == "manual",
		NoDNS:          in.Lab.Host.NoDNS,
		Autostart:      in.Lab.Autostart,
		AcceptWarnings: in.Lab.AcceptWarnings,
	}
}

// Pin puts a plan, and where it came from, in a record.
func (in Inputs) Pin(record *state.Record, built report.Plan) {
	for _, node := range record.Leaving {
		if _, back := built.Node(node.Name); back {
			record.Returning = append(slices.Clip(record.Returning), node.Name)
		}
	}
	record.Leaving = leaving(built, *record)
	record.Plan = built
	record.Sources = in.Sources
	record.Settings = in.Settings()
	record.Libvirt = state.Libvirt{URI: in.Lab.Libvirt.URI, Pool: in.Lab.Libvirt.Pool}
}

// leaving lists the workers that may have booted and are not in the next plan.
func leaving(next report.Plan, record state.Record) []report.Node {
	return slices.DeleteFunc(record.Present().WithRole(report.RoleWorker), func(node report.Node) bool {
		_, booted := record.Generation.Boots[node.Name]
		_, stays := next.Node(node.Name)
		return stays || !booted
	})
}

// KeepPiped stores a copy of each file that came through a pipe, for later commands. Call it before the inputs are recorded.
func (in Inputs) KeepPiped(paths state.Paths) error {
	keep := func(piped bool, path string, data []byte) error {
		if !piped {
			return nil
		}
		if stored, err := os.ReadFile(path); err == nil && bytes.Equal(stored, data) {
			return nil
		}
		return state.WriteFile(path, data, 0o600)
	}
	return errors.Join(
		keep(in.Sources.Piped.InstallConfig, paths.PipedInstallConfig(), in.installData),
		keep(in.Sources.Piped.Lab, paths.PipedLab(), in.labData),
	)
}
