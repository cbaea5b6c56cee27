package ignition

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/upikit/upikit/report"
)

// butaneError converts Butane's diagnostics to an error. It extracts only positions and messages and never copies a
// whole line, because Butane's excerpts include neighbouring lines, which may contain passwords.
func butaneError(file, stderr string) error {
	var (
		// Butane uses the one-line format before version 0.29, and for an entry with no position.
		oneLine  = regexp.MustCompile(`^(?:error|warning)(?: at (\$\S*?))?(?:,? (?:at )?line (\d+) col (\d+))?: (.+)`)
		heading  = regexp.MustCompile(`^(?:error|warning)\[(.*?)\]:(.*)`)
		position = regexp.MustCompile(`^\s*--> .*:(\d+):(\d+)$`)
		carets   = regexp.MustCompile(`^\s*\|\s*\^+ (.+)`)
		findings []report.Finding
	)
	diagnostics, summary, _ := strings.Cut("\n"+stderr, "\nError translating config: ")
	for line := range strings.SplitSeq(diagnostics, "\n") {
		if parts := oneLine.FindStringSubmatch(line); parts != nil {
			findings = append(findings, report.Finding{Field: parts[1], Line: number(parts[2]), Column: number(parts[3]), Message: parts[4]})
		} else if parts := heading.FindStringSubmatch(line); parts != nil {
			findings = append(findings, report.Finding{Field: parts[1], Message: parts[2]})
		} else if len(findings) > 0 {
			last := &findings[len(findings)-1]
			if parts := position.FindStringSubmatch(line); parts != nil {
				last.Line = number(parts[1])
				last.Column = number(parts[2])
			} else if parts := carets.FindStringSubmatch(line); parts != nil {
				last.Message = parts[1]
			}
		}
	}
	var reasons []string
	for n := range findings {
		f := &findings[n]
		f.Severity = report.SeverityError
		f.File = file
		f.Field = printable(strings.TrimLeft(f.Field, "$."))
		f.Message = cmp.Or(printable(withoutURLs(f.Message)), "not accepted")
		reasons = append(reasons, strings.Replace(f.String(), ": error: ", ": ", 1))
	}
	if len(reasons) == 0 {
		reasons = []string{file + ": " + cmp.Or(printable(withoutValues(summary)), "no error message was printed")}
	}
	return report.Errorf(report.KindConfig, "butane rejected %s", strings.Join(reasons, "; ")).
		WithRemedy("Fix the file. Warnings are treated as errors. To see the affected lines, run `butane --strict --check` on the file.")
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// withoutURLs removes quoted URLs from a validator's message, because a data URL contains a file's content.
func withoutURLs(message string) string {
	return regexp.MustCompile(`parse "(?:[^"\\]|\\.)*"`).ReplaceAllString(message, "parse the URL")
}
