package ignition

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/upikit/upikit/report"
)

// butaneError restates Butane's diagnostics. It picks out positions and messages and
// never passes a line on, because the excerpts show neighbouring lines, passwords and all.
func butaneError(file, stderr string) error {
	var (
		// Before 0.29, and for an entry with no position.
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
				last.Line, last.Column = number(parts[1]), number(parts[2])
			} else if parts := carets.FindStringSubmatch(line); parts != nil {
				last.Message = parts[1]
			}
		}
	}
	var reasons []string
	for n := range findings {
		f := &findings[n]
		f.Severity, f.File = report.SeverityError, file
		f.Field = printable(strings.TrimLeft(f.Field, "$."))
		f.Message = cmp.Or(printable(withoutURLs(f.Message)), "not accepted")
		reasons = append(reasons, strings.Replace(f.String(), ": error: ", ": ", 1))
	}
	if len(reasons) == 0 {
		reasons = []string{file + ": " + cmp.Or(printable(withoutValues(summary)), "it gave no reason")}
	}
	return report.Errorf(report.KindConfig, "butane refuses %s", strings.Join(reasons, "; ")).
		WithRemedy("Correct the file; warnings count too. `butane --strict --check` shows the lines in question.")
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// withoutURLs drops quoted URLs from a validator's message: a data URL is a file's content.
func withoutURLs(message string) string {
	return regexp.MustCompile(`parse "(?:[^"\\]|\\.)*"`).ReplaceAllString(message, "parse the URL")
}
