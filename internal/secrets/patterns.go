package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// rule redacts the first group of each match of its pattern.
type rule struct {
	// hints are lower-case substrings. The pattern is much slower, so it is tried only on lines that contain a
	// hint.
	hints   []string
	pattern *regexp.Regexp
	// filter, if set, must return true for a match to be redacted.
	filter func(secret string) bool
}

func rules() []rule {
	const name = `(?i)(?:auth|passw(?:or)?d|password_?hash|token|(?:pull|client)[-_]?secret|(?:secret|access|api|private)[-_]?key|key-data|email)`
	names := []string{"auth", "passw", "token", "secret", "key", "email"}
	newRule := func(hints []string, pattern string, filter func(string) bool) rule {
		return rule{hints, regexp.MustCompile(pattern), filter}
	}
	return []rule{
		newRule([]string{"data:"}, `\bdata:[\w/+.;=-]*,([^\s"\\]+)`, nil),
		newRule([]string{"@"}, `://([^\s/"]+)@`, nil),
		newRule([]string{"eyj"}, `\b(eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)`, nil),
		newRule([]string{"sha256~"}, `sha256~([\w-]{20,})`, nil),
		newRule([]string{"bearer ", "basic "}, `(?i)\b(?:bearer|basic) +([\w.~+/=-]{8,})`, notAWord),
		newRule([]string{"$2", "$5$", "$6$", "$y$"}, `(\$(?:2[abxy]|[56y])\$[\w./$=]{20,})`, nil),
		newRule(names, name+`["']?\s*[:=]\s*"((?:[^"\\]|\\.)+)`, nil),
		newRule(names, name+`["']?\s*[:=]\s*'([^']+)`, nil),
		newRule(names, name+`(?:\\+")?\s*[:=]\s*\\+"([^"\\]+)`, nil),
		newRule(names, name+`=([^\s"'\\&]+)`, nil),
		newRule(names, `^[\s-]*[\w-]*`+name+`: +([^\s"']\S*)\s*$`, nil),
		// Errors are chained with colons too, as in "invalid username/password: unauthorized".
		newRule(names, name+`: +([^\s"'\\]{8,})`, notAWord),
		newRule([]string{"--passw", "--token", "--creds"}, `--(?:password|token|creds)[ =]([^\s"'\\]+)`, nil),
		// This is the kubeadmin password. Pod names can match the same pattern, but have no upper-case letters.
		newRule([]string{"-"}, `\b([[:alnum:]]{5}(?:-[[:alnum:]]{5}){3})\b`, func(s string) bool { return s != strings.ToLower(s) }),
	}
}

// notAWord reports whether text has digits, symbols or inner upper-case letters, which an ordinary word does not
// have.
func notAWord(text string) bool {
	text = strings.TrimRight(text, ":;,.")
	return strings.ContainsAny(text, "0123456789+=~!@#$%^&*") || (len(text) > 1 && text[1:] != strings.ToLower(text[1:]))
}

func (r *Redactor) redactPatterns(line string) string {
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
		start := match[2]
		end := match[3]
		if r.filter == nil || r.filter(line[start:end]) {
			out.WriteString(line[copied:start] + Mark)
			copied = end
		}
	}
	if copied == 0 {
		return line
	}
	return out.String() + line[copied:]
}
