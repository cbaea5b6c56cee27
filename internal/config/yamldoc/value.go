package yamldoc

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/warning"
)

const (
	repeatedKey       = "the key is repeated; it first appears on line %d"
	repeatedKeyRemedy = "Remove one of the two keys."
)

// Value is one field of a document. It may be absent, and then has the position of its parent. A method that cannot
// read the value records a finding and reports false. For an absent value it reports false without a finding.
type Value struct {
	doc   *Doc
	node  *yaml.Node
	place Place
}

// Place returns the position of the value.
func (v Value) Place() Place { return v.place }

// Present reports whether the value is in the file and is neither null nor blank.
func (v Value) Present() bool {
	if v.node == nil {
		return false
	}
	return v.node.Kind != yaml.ScalarNode || (v.node.ShortTag() != tagNull && strings.TrimSpace(v.node.Value) != "")
}

// Empty reports whether the value is absent or is a list with no items.
func (v Value) Empty() bool {
	return !v.Present() || (v.node.Kind == yaml.SequenceNode && len(v.Items()) == 0)
}

// As makes Locate find this value under another field's name too. It is for a key that has an older spelling.
func (v Value) As(field string) Value {
	v.doc.places[field] = v.place
	return v
}

// IsMap reports whether the value is a map.
func (v Value) IsMap() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// Errorf records an error at the value.
func (v Value) Errorf(remedy, format string, args ...any) {
	v.doc.add(v.place.Errorf(remedy, format, args...))
}

// Warnf records a warning at the value.
func (v Value) Warnf(id warning.ID, remedy, format string, args ...any) {
	v.doc.add(v.place.Warnf(id, remedy, format, args...))
}

// Items returns a list's items, without empty ones. Any other value counts as a list of one.
func (v Value) Items() []Value {
	if !v.Present() {
		return nil
	}
	nodes := []*yaml.Node{v.node}
	if v.node.Kind == yaml.SequenceNode {
		nodes = v.node.Content
	}
	var items []Value
	for _, node := range nodes {
		if (Value{node: node}).Present() {
			items = append(items, v.child(fmt.Sprintf("%s[%d]", v.place.Field, len(items)), node, node))
		}
	}
	return items
}

func (v Value) child(field string, node, at *yaml.Node) Value {
	place := v.doc.at(at.Line, at.Column)
	place.Field = field
	v.doc.places[field] = place
	return Value{doc: v.doc, node: node, place: place}
}

// Data returns the value as plain maps, lists and scalars, with the same types as in the installer's YAML 1.1 parser.
func (v Value) Data() any { return dataOf(v.node) }

func dataOf(node *yaml.Node) any {
	switch {
	case node == nil:
		return nil
	case node.Kind == yaml.MappingNode:
		pairs := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			pairs[pair[0].Value] = dataOf(pair[1])
		}
		return pairs
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = dataOf(item)
		}
		return items
	}
	if truth, ok := parseBool(node.Value); ok && node.Style == 0 {
		return truth
	}
	var scalar any
	if node.ShortTag() == "!!timestamp" || node.Decode(&scalar) != nil {
		return node.Value
	}
	return scalar
}
