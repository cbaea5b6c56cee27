package objectfile

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
)

const byteOrderMark = "\ufeff"

// piece is a part of a file's text.
type piece struct {
	text string
	// line is the line of the file on which the text starts.
	line   int
	isJSON bool
}

// from returns the piece without its first bytes.
func (p piece) from(offset int) piece {
	p.line += strings.Count(p.text[:offset], "\n")
	p.text = p.text[offset:]
	return p
}

// cut divides the piece in two.
func (p piece) cut(offset int) (before, after piece) {
	before = p
	before.text = p.text[:offset]
	return before, p.from(offset)
}

// skipComments returns the piece without the white space and comments at its start.
func (p piece) skipComments() piece {
	text := strings.TrimLeft(p.text, " \t\n"+byteOrderMark)
	for strings.HasPrefix(text, "#") {
		_, text, _ = strings.Cut(text, "\n")
		text = strings.TrimLeft(text, " \t\n")
	}
	return p.from(len(p.text) - len(text))
}

// documents cuts a text at YAML's document markers, and leaves the markers out.
// That needs no parser, because YAML allows no such line inside a value.
func documents(text string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		rest := piece{text: text, line: 1}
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

// markerLength is the length of the document marker that a line starts with, or 0.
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

// startsWithSpace is also true at the end of the text.
func startsWithSpace(text string) bool {
	return text == "" || text[0] == ' ' || text[0] == '\t' || text[0] == '\n'
}

// isBlank says that a line has at most a comment.
func isBlank(line string) bool {
	content := strings.TrimLeft(line, " \t\n")
	return content == "" || content[0] == '#'
}

func isSequenceEntry(text string) bool {
	after, found := strings.CutPrefix(text, "-")
	return found && startsWithSpace(after)
}

// skipped decodes any JSON value, and keeps nothing of it.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// startsWithJSON tells a JSON object, whole or cut off, from YAML in braces.
func startsWithJSON(text string) bool {
	if !strings.HasPrefix(text, "{") {
		return false
	}
	_, _, err := cutJSON(piece{text: text})
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF)
}

// cutJSON takes the first JSON value off a piece.
func cutJSON(p piece) (value, rest piece, err error) {
	decoder := json.NewDecoder(strings.NewReader(p.text))
	if err := decoder.Decode(&skipped{}); err != nil {
		return piece{}, piece{}, err
	}
	value, rest = p.cut(int(decoder.InputOffset()))
	value.isJSON = true
	return value, rest, nil
}

// splitItems cuts out the entries of a value's `items`. In emptyList that key is null, and every
// line has kept its number. It returns no items if it finds no such key.
func splitItems(value piece) (emptyList piece, items []piece) {
	if value.isJSON {
		return splitJSONItems(value)
	}
	return splitYAMLItems(value)
}

// replaced returns the piece with other text in place of a part of it, and with as many lines.
func (p piece) replaced(start, end int, text string) piece {
	lineEnds := strings.Repeat("\n", strings.Count(p.text[start:end], "\n"))
	p.text = p.text[:start] + text + lineEnds + p.text[end:]
	return p
}

// splitJSONItems takes a value that is known to be valid JSON.
func splitJSONItems(value piece) (emptyList piece, items []piece) {
	decoder := json.NewDecoder(strings.NewReader(value.text))
	if !findJSONItems(decoder) {
		return piece{}, nil
	}
	start := int(decoder.InputOffset())
	end := start
	rest := value.from(start)
	for decoder.More() && decoder.Decode(&skipped{}) == nil {
		var item piece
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
		if decoder.Decode(&skipped{}) != nil {
			return false
		}
	}
	return false
}

// splitYAMLItems goes by indentation alone: in valid YAML, all lines of an item are indented
// more than its dash. A cut inside a quoted value would leave a piece that does not parse.
func splitYAMLItems(value piece) (emptyList piece, items []piece) {
	start, margin, found := findYAMLItems(value.text)
	if !found {
		return piece{}, nil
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
		return piece{}, nil
	}
	rest := value.from(starts[0])
	for i, next := range append(starts[1:], end) {
		var item piece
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
