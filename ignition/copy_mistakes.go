package ignition

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/text/placeholder"
	"github.com/upikit/upikit/report"
)

// misplacedNBSP matches a non-breaking space where YAML needs a normal space: as indentation, or after a key's colon.
var misplacedNBSP = regexp.MustCompile(`^[ -]*(?:[\w./-]+:)?\x{a0}`)

// checkCopyMistakes rejects a manifest or Butane config that is valid YAML, but still contains template placeholders or
// non-breaking spaces copied from a web page.
func checkCopyMistakes(origin string, root *yaml.Node) error {
	if found := placeholder.InObject(root); found != nil {
		return templateError(origin, found.Line, found.Value)
	}
	if found := findNBSP(root); found != nil {
		return nbspError(origin, found.Line)
	}
	return nil
}

// findNBSP returns the first node with a misplaced non-breaking space. It checks only unquoted text, because a quoted
// value or a block may contain such spaces on purpose.
func findNBSP(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && misplacedNBSP.MatchString(node.Value) {
		return node
	}
	for _, child := range node.Content {
		if found := findNBSP(child); found != nil {
			return found
		}
	}
	return nil
}

// parseError explains why a file is not valid YAML. It detects common causes that the parser's own message does not
// show.
func parseError(origin string, data []byte, err error) error {
	text := string(data)
	if line, ok := placeholder.CauseOfSyntaxError(err, text); ok {
		return templateError(origin, line, "")
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(line, "```") {
			return report.Errorf(report.KindConfig, "%s:%d: this line is a Markdown code fence, not YAML", origin, i+1).
				WithRemedy("Remove the lines that start with ```.")
		}
		if misplacedNBSP.MatchString(line) {
			return nbspError(origin, i+1)
		}
	}
	return syntaxError(origin, err)
}

func templateError(origin string, line int, value string) error {
	return report.Errorf(report.KindConfig, "%s:%d: %s", origin, line, placeholder.Message(value)).WithRemedy(placeholder.Remedy)
}

func nbspError(origin string, line int) error {
	return report.Errorf(report.KindConfig, "%s:%d: this line has a non-breaking space, which YAML does not read as a space", origin, line).
		WithRemedy("Replace the non-breaking spaces with normal spaces. Text that is copied from a web page often contains them.")
}
