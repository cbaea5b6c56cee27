package ignition

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/text/placeholder"
	"github.com/upikit/upikit/report"
)

// noBreakAsSpace matches a non-breaking space where YAML needs a plain one: as indentation, or after a key's colon.
var noBreakAsSpace = regexp.MustCompile(`^[ -]*(?:[\w./-]+:)?\x{a0}`)

// refuseUnfinished refuses a manifest or a Butane config that is valid YAML but does not mean what its author thinks.
// It is still a template, or was pasted from a web page with non-breaking spaces.
func refuseUnfinished(origin string, root *yaml.Node) error {
	if found := placeholder.InObject(root); found != nil {
		return templateError(origin, found.Line, found.Value)
	}
	if found := findNoBreakSpace(root); found != nil {
		return noBreakError(origin, found.Line)
	}
	return nil
}

// findNoBreakSpace looks only at unquoted text, because a quoted value or a block may hold such spaces on purpose.
func findNoBreakSpace(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && noBreakAsSpace.MatchString(node.Value) {
		return node
	}
	for _, child := range node.Content {
		if found := findNoBreakSpace(child); found != nil {
			return found
		}
	}
	return nil
}

// parseError explains why a file is not YAML. It names the causes that the parser's own message would hide.
func parseError(origin string, data []byte, err error) error {
	text := string(data)
	if line, ok := placeholder.Behind(err, text); ok {
		return templateError(origin, line, "")
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(line, "```") {
			return report.Errorf(report.KindConfig, "%s:%d: this line is a Markdown code fence, not YAML", origin, i+1).
				WithRemedy("Remove the lines that start with ```.")
		}
		if noBreakAsSpace.MatchString(line) {
			return noBreakError(origin, i+1)
		}
	}
	return syntaxError(origin, err)
}

func templateError(origin string, line int, value string) error {
	return report.Errorf(report.KindConfig, "%s:%d: %s", origin, line, placeholder.Message(value)).WithRemedy(placeholder.Remedy)
}

func noBreakError(origin string, line int) error {
	return report.Errorf(report.KindConfig, "%s:%d: this line has a non-breaking space, which YAML does not read as a space", origin, line).
		WithRemedy("Retype the spaces in the file. Text that is copied from a web page often has such spaces.")
}
