package cluster

import (
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// checkFlags refuses a mistyped --release or --installer before the state can remember it.
func (o Options) checkFlags() error {
	if o.Installer != "" && !present(program(o.Installer)) {
		return report.Errorf(report.KindConfig, "the installer %s does not exist", o.Installer).
			WithRemedy("Give the path of an openshift-install, or leave --installer out to download one.")
	}
	if strings.TrimSpace(o.Release) == "" || release.IsChannel(o.Release) {
		return nil
	}
	_, err := release.Parse(o.Release)
	return err
}

// rememberedFlags warns where a flag of an earlier `up` hides what lab.yaml says.
func (o Options) rememberedFlags(remembered state.Sources, lab *labconfig.Lab) []report.Finding {
	var findings []report.Finding
	check := func(key, given, earlier, inFile string) {
		if given == "" && earlier != "" && inFile != "" && inFile != earlier {
			findings = append(findings, report.Finding{
				Severity: report.SeverityWarning, File: lab.Path, Field: key,
				Message: "an earlier `up` was given --" + key + " " + earlier + ", which still applies",
				Remedy:  "Give --" + key + " " + inFile + " to follow the file.",
			})
		}
	}
	check("release", o.Release, remembered.Release, lab.Release)
	check("installer", o.Installer, remembered.Installer, lab.Installer)
	return findings
}
