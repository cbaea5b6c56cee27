package yamldoc

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/text/placeholder"
	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/internal/warning"
)

// parse returns the file's first document that holds anything, or nil after an error.
func (d *Doc) parse(lines []string, hasStrays bool) *yaml.Node {
	text := strings.Join(lines, "\n") + "\n"
	readings := []string{text}
	for i, line := range lines {
		if column := firstOutsideComment(line, isCurly); column > 0 && Straighten(line) != line {
			d.add(d.at(i+1, column).Warnf(warning.RepairedInput, `Retype them as ' or ".`, "typographic quotes, first seen here, are read as plain ones"))
			readings = []string{Straighten(text), straightenOuter(text), text}
			break
		}
	}
	var failure error
	for _, reading := range readings {
		if hasStrays && d.reportStray(reading, lines) {
			return nil
		}
		documents, err := documentsOf(reading)
		if err != nil {
			failure = err
			continue
		}
		if len(documents) == 0 {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagNull}
		}
		if len(documents) > 1 {
			d.add(d.at(documents[1].Line, documents[1].Column).Warnf(warning.IgnoredInput,
				"Remove the --- above it, or move it to a file of its own.", "a second YAML document starts here and is ignored"))
		}
		return documents[0]
	}
	d.explain(failure, lines)
	return nil
}

// reportStray adds an error if the text has a stray byte outside its comments, and says whether it did.
func (d *Doc) reportStray(text string, lines []string) bool {
	at, found := textfile.StrayInYAML(text)
	if found {
		d.add(d.keyAt(lines, at.Line, at.Column).Errorf(textfile.Remedy, textfile.Problem))
	}
	return found
}

// documentsOf returns the first two documents that are not empty.
func documentsOf(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if top := document.Content[0]; top.ShortTag() != tagNull {
			documents = append(documents, top)
		}
	}
	return documents, nil
}

// explain turns the parser's complaint into findings. It quotes nothing of the file.
func (d *Doc) explain(err error, lines []string) {
	if line, ok := placeholder.Behind(err, strings.Join(lines, "\n")); ok {
		d.add(d.keyAt(lines, line, 1).Errorf(placeholder.Remedy, "%s", placeholder.Message("")))
		return
	}
	before := len(d.findings)
	for i, line := range lines {
		if column := slices.IndexFunc([]rune(line), func(r rune) bool { return unicode.IsControl(r) && r != '\t' }); column >= 0 {
			d.add(d.at(i+1, column+1).Errorf("Remove it, and save the file as plain text.", "a control character is not allowed in YAML"))
			return
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		if tab := strings.IndexByte(indent, '\t'); tab >= 0 && !strings.HasPrefix(strings.TrimSpace(lines[0]), "{") {
			d.add(d.keyAt(lines, i+1, tab+1).Errorf("Indent with spaces.", "a tab is used as indentation, which YAML forbids"))
		}
	}
	if len(d.findings) > before {
		return
	}
	match := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	cause, remedy := match[2], "Check the indentation and the quotes on this line and those next to it."
	if anchor, ok := strings.CutPrefix(cause, "unknown anchor '"); ok {
		name, _, _ := strings.Cut(anchor, "'")
		line = 1 + slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, "*"+name) })
		cause, remedy = "an alias names no anchor", "Define the anchor with & above it, or quote the value."
	}
	if strings.Contains(cause, "max depth") {
		cause, remedy = tooDeep, "Check that this is the right file."
	}
	if key := slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, "PRIVATE KEY-----") }); key >= 0 {
		line, cause, remedy = key+1, "a private key was pasted here", "Remove it, and give the public key from the .pub file."
	}
	line = min(max(line, 1), len(lines))
	indent := len(lines[line-1]) - len(strings.TrimLeft(lines[line-1], " "))
	d.add(d.keyAt(lines, line, indent+1).Errorf(remedy, "not valid YAML: %s", cause))
}

// keyAt is a place in a file that did not parse, with the line's own key for a field.
func (d *Doc) keyAt(lines []string, line, column int) Place {
	place := d.at(line, column)
	if key, _, ok := strings.Cut(strings.TrimLeft(lines[line-1], " \t-"), ":"); ok && isName(key) {
		place.Field = key
	}
	return place
}
