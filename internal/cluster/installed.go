package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// installed reports whether the cluster's nodes were installed from this very install-config.
// Such a file must keep working when a later version of upikit checks it more strictly.
func (in inputs) installed(record state.Record) bool {
	return in.install != nil && in.digest != "" && record.Generation.Frozen() && in.digest == record.Generation.Inputs.File
}

// fileDigest returns the SHA-256 of a file, or "" if it cannot be read a second time, as a pipe cannot.
func fileDigest(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, err := yamldoc.ReadFile(path)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// asWarnings turns the errors in an installed cluster's install-config into warnings.
func asWarnings(findings []report.Finding, file string) []report.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.File == file && finding.Severity == report.SeverityError {
			findings[i].Severity = report.SeverityWarning
			findings[i].Remedy = "The cluster is already installed, so leave the file as it is for now. Before the next `upikit rebuild`: " + finding.Remedy
		}
	}
	return findings
}
