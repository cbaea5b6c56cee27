package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// rule blanks the first group of each match of its pattern.
type rule struct {
	// hints are in lower case. A line with none is spared the pattern, which is far slower.
	hints   []string
	pattern *regexp.Regexp
	// only, if set, narrows the matches.
	only func(secret string) bool
}

func rules() []rule {
	const name = `(?i)(?:auth|passw(?:or)?d|password_?hash|token|(?:pull|client)[-_]?secret|(?:secret|access|api|private)[-_]?key|key-data|email)`
	names := []string{"auth", "passw", "token", "secret", "key", "email"}
	shape := func(hints []string, pattern string, only func(string) bool) rule {
		return rule{hints, regexp.MustCompile(pattern), only}
	}
	return []rule{
		shape([]string{"data:"}, `\bdata:[\w/+.;=-]*,([^\s"\\]+)`, nil),
		shape([]string{"@"}, `://([^\s/"]+)@`, nil),
		shape([]string{"eyj"}, `\b(eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)`, nil),
		shape([]string{"sha256~"}, `sha256~([\w-]{20,})`, nil),
		shape([]string{"bearer ", "basic "}, `(?i)\b(?:bearer|basic) +([\w.~+/=-]{8,})`, notAWord),
		shape([]string{"$2", "$5$", "$6$", "$y$"}, `(\$(?:2[abxy]|[56y])\$[\w./$=]{20,})`, nil),
		shape(names, name+`["']?\s*[:=]\s*"((?:[^"\\]|\\.)+)`, nil),
		shape(names, name+`["']?\s*[:=]\s*'([^']+)`, nil),
		shape(names, name+`(?:\\+")?\s*[:=]\s*\\+"([^"\\]+)`, nil),
		shape(names, name+`=([^\s"'\\&]+)`, nil),
		shape(names, `^[\s-]*[\w-]*`+name+`: +([^\s"']\S*)\s*$`, nil),
		// Errors are chained with colons too, as in "invalid username/password: unauthorized".
		shape(names, name+`: +([^\s"'\\]{8,})`, notAWord),
		shape([]string{"--passw", "--token", "--creds"}, `--(?:password|token|creds)[ =]([^\s"'\\]+)`, nil),
		// The kubeadmin password. The names of pods have its shape, but no capitals.
		shape([]string{"-"}, `\b([[:alnum:]]{5}(?:-[[:alnum:]]{5}){3})\b`, func(s string) bool { return s != strings.ToLower(s) }),
	}
}

func notAWord(text string) bool {
	text = strings.TrimRight(text, ":;,.")
	return strings.ContainsAny(text, "0123456789+=~!@#$%^&*") || len(text) > 1 && text[1:] != strings.ToLower(text[1:])
}

func (r *Redactor) withoutShapes(line string) string {
	lower := strings.ToLower(line)
	for _, rule := range r.rules {
		if slices.ContainsFunc(rule.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			line = rule.apply(line)
		}
	}
	return line
}

func (r rule) apply(line string) string {
	var out strings.Builder
	copied := 0
	for _, match := range r.pattern.FindAllStringSubmatchIndex(line, -1) {
		if start, end := match[2], match[3]; r.only == nil || r.only(line[start:end]) {
			out.WriteString(line[copied:start] + Mark)
			copied = end
		}
	}
	if copied == 0 {
		return line
	}
	return out.String() + line[copied:]
}
