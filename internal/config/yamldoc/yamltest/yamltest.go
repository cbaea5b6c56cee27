// Package yamltest generates variations of a YAML file, with or without mistakes, for the property tests and fuzz
// targets of the files that upikit reads.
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

// CheckFindings checks that each finding has a position and a remedy, and contains no control characters and none of
// the secrets.
func CheckFindings(t rapid.TB, findings []report.Finding, secrets ...string) {
	t.Helper()
	for _, f := range findings {
		text := f.Field + " " + f.Message + " " + f.Remedy
		if f.File == "" || f.Line < 1 || f.Column < 1 || f.Message == "" || f.Remedy == "" || strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("a finding is incomplete or contains control characters: %#v", f)
		}
		if f.Severity == report.SeverityWarning && f.ID == "" {
			t.Fatalf("a warning has no id: %#v", f)
		}
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(secret)) }) {
			t.Fatalf("a finding quotes a secret: %q", text)
		}
	}
}

// Damage adds a few random mistakes to the text. Some of them insert one of the pastes in the wrong place.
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
