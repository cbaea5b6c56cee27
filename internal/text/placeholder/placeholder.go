// Package placeholder recognises a YAML file that is still a template, such as one for envsubst, Jinja, Helm or ERB.
package placeholder

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Remedy is the advice for every unfilled placeholder.
const Remedy = "Fill in the template first, with envsubst or the tool that it was written for, or replace each placeholder by hand."

const (
	// marked matches ${NAME}, {{ name }}, {% if name %}, {# comment #} and <%= name %>.
	// A placeholder ends at the next opening mark, which keeps the search through a long line linear.
	marked = `\$\{[A-Za-z_][^{}\n]*\}|\{\{[^{}\n]*\}\}|\{%[^{%\n]*%\}|\{#[^{#\n]*#\}|<%[^<%\n]*%>`
	// bare matches a shell variable without braces.
	bare = `\$[A-Z][A-Z0-9_]+`
)

var (
	markedAnywhere = regexp.MustCompile(marked)
	bareInName     = regexp.MustCompile(`(?:^|[./-])` + bare)
	wholeLine      = regexp.MustCompile(`^\s*(?:(?:` + marked + `|` + bare + `)\s*)+$`)
	onlyVariable   = regexp.MustCompile(`^(?:\$\{\w{1,40}\}|\{\{ ?[\w.]{1,40} ?\}\}|` + bare + `)$`)
	errorLine      = regexp.MustCompile(`line (\d+):`)
)

// In reports whether a value has a placeholder. Use it only for values that are never scripts or free text.
func In(text string) bool {
	return markedAnywhere.MatchString(text) || bareInName.MatchString(text)
}

// Message describes a value that has a placeholder. It repeats the value only
// if that is a single variable, because anything around it may be a secret.
func Message(text string) string {
	if onlyVariable.MatchString(text) {
		return text + " is a template placeholder that has not been filled in"
	}
	return "this value contains a template placeholder that has not been filled in"
}

// IsUnquoted reports whether a node is an unquoted {{ placeholder }}, which YAML reads as a map whose key is a map.
func IsUnquoted(node *yaml.Node) bool {
	isFlowMap := func(node *yaml.Node) bool { return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 }
	return node.Kind == yaml.MappingNode && len(node.Content) > 0 && isFlowMap(node.Content[0])
}

// CauseOfSyntaxError returns the line of the placeholder that causes a syntax error, counted from 1.
// It returns false if the text is still invalid YAML after its placeholders are removed.
func CauseOfSyntaxError(syntaxError error, text string) (int, bool) {
	lines := strings.Split(text, "\n")
	var found []int
	for i, line := range lines {
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "#"):
			continue
		case wholeLine.MatchString(line):
			lines[i] = ""
		default:
			lines[i] = markedAnywhere.ReplaceAllLiteralString(line, "x")
		}
		if lines[i] != line {
			found = append(found, i+1)
		}
	}
	if len(found) == 0 || !parses(strings.Join(lines, "\n")) {
		return 0, false
	}
	// The parser reports the line of the error, or the line on which the enclosing block starts.
	reported := 0
	if match := errorLine.FindStringSubmatch(syntaxError.Error()); match != nil {
		reported, _ = strconv.Atoi(match[1]) // The pattern matches only digits.
	}
	for _, line := range found {
		if line >= reported {
			return line, true
		}
	}
	return found[len(found)-1], true
}

func parses(text string) bool {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
