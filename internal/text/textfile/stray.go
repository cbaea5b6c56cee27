package textfile

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Position is a place in a text. Lines and columns count from 1.
type Position struct{ Line, Column int }

// StrayInYAML finds a stray (invalid) byte outside the comments of a YAML or JSON text.
// Call it only if Decode reported stray bytes.
func StrayInYAML(text string) (Position, bool) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		beforeHash, _, _ := strings.Cut(line, "#")
		index := strings.Index(beforeHash, Replacement)
		if index < 0 {
			index = strings.IndexByte(line, 0)
		}
		if index >= 0 {
			return Position{number, utf8.RuneCountInString(line[:index]) + 1}, true
		}
	}
	if !strings.Contains(text, Replacement) {
		return Position{}, false
	}
	// Only a parser can tell whether a # starts a comment or is part of a value, such as a script.
	// The caller reports any syntax error.
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return Position{}, false
		}
		if node := nodeWithStray(&document); node != nil {
			return strayFrom(text, node), true
		}
	}
}

func nodeWithStray(node *yaml.Node) *yaml.Node {
	if strings.Contains(node.Value, Replacement) {
		return node
	}
	for _, child := range node.Content {
		if found := nodeWithStray(child); found != nil {
			return found
		}
	}
	return nil
}

// strayFrom finds the first stray byte in or after the node's first line, since a value can have many lines.
func strayFrom(text string, node *yaml.Node) Position {
	number := 0
	for line := range strings.Lines(text) {
		number++
		before, _, found := strings.Cut(line, Replacement)
		if found && number >= node.Line {
			return Position{number, utf8.RuneCountInString(before) + 1}
		}
	}
	return Position{min(node.Line, number), node.Column}
}
