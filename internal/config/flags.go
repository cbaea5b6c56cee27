package config

import (
	"os/exec"
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// checkFlags rejects an invalid --release or --installer before it can be saved in the state.
func (l *Loader) checkFlags() error {
	if l.Installer != "" && !Exists(programPath(l.Installer)) {
		return report.Errorf(report.KindConfig, "the installer %s does not exist", l.Installer).
			WithRemedy("Specify the path of an openshift-install binary, or omit --installer to download one.")
	}
	if strings.TrimSpace(l.Release) == "" || release.IsChannel(l.Release) {
		return nil
	}
	_, err := release.Parse(l.Release)
	return err
}

// rememberedFlags returns a warning for each flag of an earlier `up` that overrides a value in lab.yaml.
func (l *Loader) rememberedFlags(remembered state.Sources, lab *labconfig.Lab) []report.Finding {
	var findings []report.Finding
	check := func(key, given, earlier, inFile string) {
		if given == "" && earlier != "" && inFile != "" && inFile != earlier {
			findings = append(findings, report.Finding{
				Severity: report.SeverityWarning, ID: string(warning.RememberedFlag), File: lab.Path, Field: key,
				Message: "an earlier `upikit up` was run with --" + key + " " + earlier + ", which still applies and overrides this value",
				Remedy:  "To use the value in the file, run the command with --" + key + " " + inFile + ".",
			})
		}
	}
	check("release", l.Release, remembered.Release, lab.Release)
	check("installer", l.Installer, remembered.Installer, lab.Installer)
	return findings
}

// programPath returns the absolute path of a program. A name that is not a file in the working directory is looked up
// in PATH.
func programPath(path string) string {
	if found, err := exec.LookPath(path); err == nil && !Exists(path) {
		path = found
	}
	return Absolute(path)
}
