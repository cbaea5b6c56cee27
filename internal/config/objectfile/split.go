package objectfile

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
)

const byteOrderMark = "\ufeff"

// fragment is a part of a file's text.
type fragment struct {
	text string
	// line is the line of the file on which the text starts.
	line   int
	isJSON bool
}

// from returns the fragment without its first offset bytes.
func (p fragment) from(offset int) fragment {
	p.line += strings.Count(p.text[:offset], "\n")
	p.text = p.text[offset:]
	return p
}

// cut divides the fragment in two.
func (p fragment) cut(offset int) (before, after fragment) {
	before = p
	before.text = p.text[:offset]
	return before, p.from(offset)
}

// skipComments returns the fragment without the white space and comments at its start.
func (p fragment) skipComments() fragment {
	text := strings.TrimLeft(p.text, " \t\n"+byteOrderMark)
	for strings.HasPrefix(text, "#") {
		_, text, _ = strings.Cut(text, "\n")
		text = strings.TrimLeft(text, " \t\n")
	}
	return p.from(len(p.text) - len(text))
}

// documents splits text at YAML's document markers, and drops the markers.
// That needs no parser, because YAML allows no such line inside a value.
func documents(text string) iter.Seq[fragment] {
	return func(yield func(fragment) bool) {
		rest := fragment{text: text, line: 1}
		offset := 0
		for line := range strings.Lines(text) {
			marker := markerLength(line)
			if marker == 0 {
				offset += len(line)
				continue
			}
			document, after := rest.cut(offset)
			if !yield(document) {
				return
			}
			rest = after.from(marker)
			offset = len(line) - marker
		}
		yield(rest)
	}
}

// markerLength returns the length of the document marker that a line starts with, or 0.
func markerLength(line string) int {
	if strings.HasPrefix(line, "%YAML ") {
		return len(line)
	}
	if after, found := strings.CutPrefix(line, "---"); found && (startsWithSpace(after) || after[0] == '#') {
		return len("---")
	}
	if after, found := strings.CutPrefix(line, "..."); found && startsWithSpace(after) && isBlank(after) {
		return len("...")
	}
	return 0
}

// startsWithSpace reports whether text starts with white space or is empty.
func startsWithSpace(text string) bool {
	return text == "" || text[0] == ' ' || text[0] == '\t' || text[0] == '\n'
}

// isBlank reports whether a line is empty or contains only a comment.
func isBlank(line string) bool {
	content := strings.TrimLeft(line, " \t\n")
	return content == "" || content[0] == '#'
}

func isSequenceEntry(text string) bool {
	after, found := strings.CutPrefix(text, "-")
	return found && startsWithSpace(after)
}

// discardJSON accepts any JSON value and discards it.
type discardJSON struct{}

func (*discardJSON) UnmarshalJSON([]byte) error { return nil }

// startsWithJSON reports whether text starts with a complete or truncated JSON object, and not with YAML in braces.
func startsWithJSON(text string) bool {
	if !strings.HasPrefix(text, "{") {
		return false
	}
	_, _, err := cutJSON(fragment{text: text})
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF)
}

// cutJSON splits a fragment into its first JSON value and the rest.
func cutJSON(p fragment) (value, rest fragment, err error) {
	decoder := json.NewDecoder(strings.NewReader(p.text))
	if err := decoder.Decode(&discardJSON{}); err != nil {
		return fragment{}, fragment{}, err
	}
	value, rest = p.cut(int(decoder.InputOffset()))
	value.isJSON = true
	return value, rest, nil
}

// splitItems returns the entries under a value's `items` key. emptyList is the value with that key set to null and with
// its line numbers unchanged. If there is no such key, it returns no items.
func splitItems(value fragment) (emptyList fragment, items []fragment) {
	if value.isJSON {
		return splitJSONItems(value)
	}
	return splitYAMLItems(value)
}

// replaced returns the fragment with the bytes from start to end replaced by text. The number of lines stays the same.
func (p fragment) replaced(start, end int, text string) fragment {
	lineEnds := strings.Repeat("\n", strings.Count(p.text[start:end], "\n"))
	p.text = p.text[:start] + text + lineEnds + p.text[end:]
	return p
}

// splitJSONItems implements splitItems for JSON. The value must be valid JSON.
func splitJSONItems(value fragment) (emptyList fragment, items []fragment) {
	decoder := json.NewDecoder(strings.NewReader(value.text))
	if !findJSONItems(decoder) {
		return fragment{}, nil
	}
	start := int(decoder.InputOffset())
	end := start
	rest := value.from(start)
	for decoder.More() && decoder.Decode(&discardJSON{}) == nil {
		var item fragment
		item, rest = rest.cut(int(decoder.InputOffset()) - end)
		end = int(decoder.InputOffset())
		separator := len(item.text) - len(strings.TrimLeft(item.text, ", \t\n"))
		items = append(items, item.from(separator))
	}
	end += strings.IndexByte(rest.text, ']')
	return value.replaced(start-len("["), end+len("]"), "null"), items
}

// findJSONItems reads an object up to and including the [ of its items.
func findJSONItems(decoder *json.Decoder) bool {
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return false
	}
	for decoder.More() {
		if key, _ := decoder.Token(); key == "items" {
			token, _ := decoder.Token()
			return token == json.Delim('[')
		}
		if decoder.Decode(&discardJSON{}) != nil {
			return false
		}
	}
	return false
}

// splitYAMLItems implements splitItems for YAML. It uses only the indentation: in valid YAML, all lines of an item are
// indented more than its dash. A split inside a quoted value would leave a fragment that does not parse.
func splitYAMLItems(value fragment) (emptyList fragment, items []fragment) {
	start, margin, found := findYAMLItems(value.text)
	if !found {
		return fragment{}, nil
	}
	var starts []int
	dashIndent := 0
	end := start
	for line := range strings.Lines(value.text[start:]) {
		indent := indentOf(line)
		isEntry := isSequenceEntry(line[indent:]) && indent >= margin
		if isEntry && (len(starts) == 0 || indent == dashIndent) {
			dashIndent = indent
			starts = append(starts, end)
		} else if !isBlank(line) && (len(starts) == 0 || indent <= margin) {
			break
		}
		end += len(line)
	}
	if len(starts) == 0 {
		return fragment{}, nil
	}
	rest := value.from(starts[0])
	for i, next := range append(starts[1:], end) {
		var item fragment
		item, rest = rest.cut(next - starts[i])
		items = append(items, item)
	}
	return value.replaced(starts[0], end, ""), items
}

// findYAMLItems returns where the line after the top-level `items:` starts, and how far the top-level keys are indented.
func findYAMLItems(text string) (offset, margin int, found bool) {
	margin = -1
	for line := range strings.Lines(text) {
		offset += len(line)
		if isBlank(line) {
			continue
		}
		indent := indentOf(line)
		if margin < 0 {
			margin = indent
		}
		after, isItems := strings.CutPrefix(line[indent:], "items:")
		if isItems && indent == margin && isBlank(after) {
			return offset, margin, true
		}
	}
	return 0, 0, false
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
