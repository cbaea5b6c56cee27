package yamldoc

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/text/placeholder"
	"github.com/upikit/upikit/internal/warning"
)

const (
	tagNull  = "!!null"
	tagMerge = "!!merge"
	tooDeep  = "the file is nested more than 64 levels deep"
)

// expander copies a parsed tree and expands its aliases and merge keys, so that a repair changes only one field.
type expander struct {
	doc     *Doc
	budget  int
	stopped bool
	// warnedFullWidth is true after the warning about full-width characters has been added.
	warnedFullWidth bool
	// isTemplate is true if the file has unfilled placeholders. Its other errors are not worth reporting yet.
	isTemplate bool
}

// expand returns the expanded copy of a tree. It returns nil if the document exceeds the limits or is a template.
func (d *Doc) expand(root *yaml.Node) *yaml.Node {
	e := expander{doc: d, budget: MaxSize}
	expanded := e.copy(root, nil)
	if e.stopped || e.isTemplate {
		return nil
	}
	return expanded
}

// copy returns an expanded copy of a node. keys is the path to the node, with "" for a list item.
func (e *expander) copy(node *yaml.Node, keys []string) *yaml.Node {
	source := node
	if node.Kind == yaml.AliasNode {
		source = node.Alias
	}
	out := &yaml.Node{Kind: source.Kind, Style: source.Style, Tag: source.Tag, Value: source.Value, Line: node.Line, Column: node.Column}
	if fullWidthToASCII(out) && !e.warnedFullWidth {
		e.warnedFullWidth = true
		e.doc.add(e.place(node, keys).Warnf(warning.RepairedInput, "Replace them with ASCII characters.",
			"the file contains full-width characters, starting here; they are read as ASCII characters"))
	}
	e.budget -= len(source.Value) + 1
	switch {
	case e.stopped:
	case len(keys) > maxDepth:
		e.stop(node, keys, tooDeep)
	case e.budget < 0:
		e.stop(node, keys, "the file's aliases expand to more than 1 MiB")
	case placeholder.IsUnquoted(source):
		e.isTemplate = true
		e.doc.add(e.place(node, keys).Errorf(placeholder.Remedy, "%s", placeholder.Message("")))
	case source.Kind == yaml.MappingNode:
		out.Content = e.pairs(source, keys)
	default:
		for _, item := range source.Content {
			out.Content = append(out.Content, e.copy(item, append(keys, "")))
		}
	}
	return out
}

func (e *expander) pairs(mapping *yaml.Node, keys []string) []*yaml.Node {
	var pairs, merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := e.copy(pair[0], append(keys, ""))
		value := e.copy(pair[1], append(keys, key.Value))
		first, repeated := lines[key.Value]
		switch {
		case e.stopped:
			return nil
		case key.Kind != yaml.ScalarNode:
			if !e.isTemplate {
				e.doc.add(e.place(key, keys).Errorf("Write one `key: value` pair on each line.", "a key must be plain text"))
			}
		case key.Tag == tagMerge:
			merged = append(merged, e.merged(value, keys)...)
		case repeated:
			e.doc.add(e.place(key, append(keys, key.Value)).Errorf(repeatedKeyRemedy, repeatedKey, first))
		default:
			lines[key.Value] = key.Line
			pairs = append(pairs, key, value)
		}
	}
	for pair := range slices.Chunk(merged, 2) {
		if _, overridden := lines[pair[0].Value]; !overridden {
			lines[pair[0].Value] = pair[0].Line
			pairs = append(pairs, pair...)
		}
	}
	return pairs
}

func (e *expander) merged(value *yaml.Node, keys []string) []*yaml.Node {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var pairs []*yaml.Node
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.doc.add(e.place(source, keys).Errorf("Set << to an alias of a map.", "the merge key << can only merge maps"))
			continue
		}
		pairs = append(pairs, source.Content...)
	}
	return pairs
}

func (e *expander) stop(node *yaml.Node, keys []string, cause string) {
	e.stopped = true
	e.doc.add(e.place(node, keys[:min(len(keys), 1)]).Errorf("Write the settings directly, with fewer aliases and less nesting.", "%s", cause))
}

func (e *expander) place(node *yaml.Node, keys []string) Place {
	place := e.doc.at(node.Line, node.Column)
	for _, key := range keys {
		if key != "" {
			place.Field = join(place.Field, key)
		}
	}
	return place
}
