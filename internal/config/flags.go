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

// checkFlags refuses a mistyped --release or --installer before the state can remember it.
func (l *Loader) checkFlags() error {
	if l.Installer != "" && !Present(program(l.Installer)) {
		return report.Errorf(report.KindConfig, "the installer %s does not exist", l.Installer).
			WithRemedy("Give the path of an openshift-install, or leave --installer out to download one.")
	}
	if strings.TrimSpace(l.Release) == "" || release.IsChannel(l.Release) {
		return nil
	}
	_, err := release.Parse(l.Release)
	return err
}

// rememberedFlags warns where a flag of an earlier `up` hides what lab.yaml says.
func (l *Loader) rememberedFlags(remembered state.Sources, lab *labconfig.Lab) []report.Finding {
	var findings []report.Finding
	check := func(key, given, earlier, inFile string) {
		if given == "" && earlier != "" && inFile != "" && inFile != earlier {
			findings = append(findings, report.Finding{
				Severity: report.SeverityWarning, ID: string(warning.RememberedFlag), File: lab.Path, Field: key,
				Message: "an earlier `up` was given --" + key + " " + earlier + ", which still applies",
				Remedy:  "Give --" + key + " " + inFile + " to follow the file.",
			})
		}
	}
	check("release", l.Release, remembered.Release, lab.Release)
	check("installer", l.Installer, remembered.Installer, lab.Installer)
	return findings
}

// program makes the path of a program absolute. A bare name that is no file here is looked up on PATH.
func program(path string) string {
	if found, err := exec.LookPath(path); err == nil && !Present(path) {
		path = found
	}
	return Absolute(path)
}
