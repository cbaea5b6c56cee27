// Package yamltest writes a YAML file again as people do, harmlessly or with slips,
// for the property tests and fuzz targets of the files that upikit reads.
package yamltest

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/upikit/upikit/report"
)

// Check is rapid.Check with the same cases on every run, unless -rapid.seed asks for others.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, property)
}

// CheckFindings wants each finding to have a place and a cure, to be harmless to a terminal, and to hold none of the secrets.
func CheckFindings(t rapid.TB, findings []report.Finding, secrets ...string) {
	t.Helper()
	for _, f := range findings {
		text := f.Field + " " + f.Message + " " + f.Remedy
		if f.File == "" || f.Line < 1 || f.Column < 1 || f.Message == "" || f.Remedy == "" || strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("a poor finding: %#v", f)
		}
		if f.Severity == report.SeverityWarning && f.ID == "" {
			t.Fatalf("a warning has no id: %#v", f)
		}
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(secret)) }) {
			t.Fatalf("a finding quotes a secret: %q", text)
		}
	}
}

// Damage makes a few slips in the text. Some put one of the pastes where it does not belong.
func Damage(t *rapid.T, text string, pastes ...string) []byte {
	lines := strings.Split(text, "\n")
	for range rapid.IntRange(1, 4).Draw(t, "slips") {
		i := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
		line := lines[i]
		at := rapid.IntRange(0, len(line)).Draw(t, "column")
		key, value, _ := strings.Cut(line, ":")
		paste := rapid.SampledFrom(pastes).Draw(t, "paste")
		lines[i] = rapid.SampledFrom([]string{
			key + ": " + paste, key + ": '" + paste + "'", line + "\n" + paste, paste + ":" + value,
			"", "  " + line, "\t" + line, strings.TrimSpace(line), line + "\n" + line, line[:at],
			line[:at] + "\n" + line[at:], strings.Replace(line, "'", "", 1), strings.ReplaceAll(line, "'", ""), key + " " + value,
		}).Draw(t, "slip")
	}
	return []byte(strings.Join(lines, "\n"))
}
