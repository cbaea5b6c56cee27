package yamltest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/width"
	"pgregory.net/rapid"
)

// Respell rewrites a file in a random style that does not change its meaning. The file's keys must be case-insensitive,
// and its values must be single lines without a '.
func Respell(t *rapid.T, clean string) []byte {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(clean), &document); err != nil {
		t.Fatal(err)
	}
	s := speller{t: t, step: pick(t, "step", "  ", "    ", " "), anchors: map[string]int{}}
	lines := s.block(document.Content[0], "")
	if pick(t, "as JSON", false, false, false, true) {
		lines = []string{s.flow(document.Content[0])}
	}
	margin := pick(t, "margin", "", "  ", "    ")
	space := pick(t, "space", " ", "\u00a0", "\u3000")
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		lines[i] = strings.Repeat(space, len(margin)+len(line)-len(content)) + content +
			pick(t, "ending", "", "  ", "\t", " # it’s a “note”", "\n", "\n\t# a: comment", "\u200b")
	}
	text := pick(t, "start", "", "---\n", "# mine\n\n---\n") + strings.Join(lines, "\n") + pick(t, "end", "\n", "", "\n---\n", "\n...\n")
	text = fmt.Sprintf(pick(t, "fence", "%s", "```yaml\n%s\n```\n", "~~~\n%s\n~~~"), text)
	text = strings.ReplaceAll(text, "\n", pick(t, "line end", "\n", "\r\n", "\r"))
	data, err := pick[encoding.Encoding](t, "encoding", unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)).NewEncoder().Bytes([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func pick[T any](t *rapid.T, what string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, what)
}

type speller struct {
	t       *rapid.T
	step    string
	anchors map[string]int
}

func (s speller) block(mapping *yaml.Node, indent string) []string {
	var lines []string
	for _, pair := range s.pairs(mapping) {
		head := indent + s.key(pair[0]) + pick(s.t, "colon", ":", ":", "：")
		value := pair[1]
		switch {
		case value.Kind == yaml.ScalarNode:
			lines = append(lines, head+" "+s.scalar(value))
		case len(value.Content) == 0 || pick(s.t, "flow", false, false, true):
			lines = append(lines, head+" "+s.flow(value))
		case value.Kind == yaml.MappingNode:
			lines = append(append(lines, head), s.block(value, indent+s.step)...)
		default:
			lines = append(append(lines, head), s.list(value, indent+pick(s.t, "list indent", "", s.step))...)
		}
	}
	return lines
}

func (s speller) list(list *yaml.Node, indent string) []string {
	var lines []string
	for _, item := range list.Content {
		dash := indent + pick(s.t, "dash", "- ", "– ")
		if item.Kind == yaml.ScalarNode {
			lines = append(lines, dash+s.scalar(item))
			continue
		}
		entry := s.block(item, indent+"  ")
		entry[0] = dash + strings.TrimLeft(entry[0], " ")
		lines = append(lines, entry...)
	}
	return lines
}

// flow writes JSON.
func (s speller) flow(node *yaml.Node) string {
	var parts []string
	switch node.Kind {
	case yaml.MappingNode:
		for _, pair := range s.pairs(node) {
			parts = append(parts, strconv.Quote(s.key(pair[0]))+":"+s.flow(pair[1]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, s.flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return strconv.Quote(node.Value)
}

func (s speller) pairs(mapping *yaml.Node) [][]*yaml.Node {
	return rapid.Permutation(slices.Collect(slices.Chunk(mapping.Content, 2))).Draw(s.t, "order")
}

func (s speller) key(key *yaml.Node) string {
	return pick(s.t, "key", key.Value, strings.ToLower(key.Value), strings.ToUpper(key.Value), width.Widen.String(key.Value))
}

func (s speller) scalar(node *yaml.Node) string {
	text := node.Value
	if anchor, ok := s.anchors[text]; ok {
		return fmt.Sprint("*a", anchor)
	}
	forms := []string{"'" + text + "'", strconv.Quote(text), "‘" + text + "’", "'" + width.Widen.String(text) + "'"}
	if node.Style == 0 {
		forms = append(forms, text, "“"+text+"”")
	}
	written := pick(s.t, "value", forms...)
	if pick(s.t, "anchor", false, true) {
		s.anchors[text] = len(s.anchors)
		return fmt.Sprint("&a", s.anchors[text], " ", written)
	}
	return written
}
