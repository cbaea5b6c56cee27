// Package objectfile reads the Kubernetes objects in a YAML or JSON file. It either reads all of them or rejects the
// file. Errors never quote the file, because it may contain secrets.
package objectfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/report"
)

const (
	// splitAbove is the size above which a list is parsed one item at a time. The parsers need about fifty times as much
	// memory as the text that they parse.
	splitAbove = 2 << 20
	// maxExpanded limits the total size of a file's keys and values after aliases are expanded.
	maxExpanded = 64 << 20

	objectRemedy = "Give each object an apiVersion, a kind and a metadata.name. Templates and kustomizations must be rendered first."
)

var apiVersionForm = regexp.MustCompile(`^(\w[\w.-]*/)?\w+$`)

// Object is one Kubernetes object.
type Object struct {
	APIVersion, Kind string
	Metadata         struct{ Name, Namespace string }
	// JSON is the whole object, with sorted keys and no white space. Its format must not change: clusters store a digest of
	// it, and would apply their objects again.
	JSON []byte `json:"-"`
}

// header contains the fields that are decoded from an object or a list.
type header struct {
	Object
	// Items is nil if there is no such key.
	Items json.RawMessage
}

// isList reports whether the header belongs to a list. A custom resource such as an AccessList has a name, and is not a
// list.
func (h header) isList() bool {
	return h.Kind == "List" || (strings.HasSuffix(h.Kind, "List") && h.Metadata.Name == "")
}

// Parse returns the objects in a file's content, in order. A list is replaced by its items.
// An error is a *report.Error whose text begins with a line number.
func Parse(data []byte) ([]*Object, error) { return parse(data, splitAbove) }

func parse(data []byte, splitAbove int) ([]*Object, error) {
	text, hasInvalidBytes := textfile.Decode(data)
	// Files that were joined with cat keep their byte order marks.
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
	r := reader{converter: converter{hasInvalidBytes: hasInvalidBytes, budget: maxExpanded}, splitAbove: splitAbove}
	for document := range documents(text) {
		if err := r.readDocument(document); err != nil {
			return nil, withPasteHint(err, document)
		}
	}
	return r.objects, nil
}

// reader collects the objects of one file.
type reader struct {
	converter
	splitAbove int
	objects    []*Object
}

func (r *reader) readDocument(document fragment) error {
	content := document.skipComments()
	if content.text == "" && !strings.Contains(document.text, "\x00") {
		return nil
	}
	if strings.HasPrefix(content.text, "[") || isSequenceEntry(content.text) {
		return errorAtLine(content.line, "Put the objects under `items` of an object with `apiVersion: v1` and `kind: List`.",
			"this is a plain list, not a Kubernetes object")
	}
	if !startsWithJSON(content.text) {
		return r.readValue(document)
	}
	for content.text != "" {
		value, rest, err := cutJSON(content)
		if err != nil {
			return r.explain(content, err)
		}
		if err := r.readValue(value); err != nil {
			return err
		}
		content = rest.skipComments()
	}
	return nil
}

// readValue reads one object or one list.
func (r *reader) readValue(value fragment) error {
	if len(value.text) > r.splitAbove {
		before := *r
		done, err := r.readItemByItem(value)
		// An item may use an anchor of another item. Then only the whole list can be parsed.
		if done && !errors.Is(err, errUnknownAnchor) {
			return err
		}
		*r = before
	}
	encoded, err := r.toJSON(value)
	if err != nil {
		return err
	}
	return r.add(encoded, value.skipComments().line, "the object")
}

// readItemByItem reads a list one item at a time. It reports false if the value is not a list, or if its layout does
// not allow it to be split.
func (r *reader) readItemByItem(value fragment) (done bool, err error) {
	emptyList, items := splitItems(value)
	if len(items) == 0 {
		return false, nil
	}
	encoded, err := r.toJSON(emptyList)
	if err != nil {
		return true, err
	}
	list, ok := readHeader(encoded)
	if !ok || !list.isList() || string(list.Items) != "null" {
		return false, nil
	}
	for _, item := range items {
		encoded, err := r.toJSON(item)
		if err != nil {
			return true, err
		}
		// A YAML item still has its dash, so it was parsed as a list.
		var entries []json.RawMessage
		if item.isJSON {
			entries = append(entries, encoded)
		} else if err := json.Unmarshal(encoded, &entries); err != nil {
			return true, r.explain(item, err)
		}
		for _, entry := range entries {
			if err := r.add(entry, item.line, "the object"); err != nil {
				return true, err
			}
		}
	}
	return true, nil
}

func readHeader(encoded []byte) (header, bool) {
	var h header
	err := json.Unmarshal(encoded, &h)
	return h, err == nil && h.Kind != "" && apiVersionForm.MatchString(h.APIVersion)
}

// add validates and stores an object, or the items of a list. what describes the object in errors.
func (r *reader) add(encoded []byte, line int, what string) error {
	if string(encoded) == "null" {
		return nil
	}
	h, ok := readHeader(encoded)
	if !ok {
		return errorAtLine(line, objectRemedy, "%s needs an apiVersion, a kind and a name, and each must be a string", what)
	}
	if h.isList() {
		var items []json.RawMessage
		if json.Unmarshal(h.Items, &items) != nil {
			return errorAtLine(line, "Put the objects in a list under `items`.", "%s is a list, but its items are missing or are not a list", what)
		}
		for i, item := range items {
			if err := r.add(item, line, fmt.Sprintf("item %d of the list", i+1)); err != nil {
				return err
			}
		}
		return nil
	}
	if h.Items != nil && h.Metadata.Name == "" {
		return errorAtLine(line, "Set `kind: List`.", "%s has items and no name, but its kind does not end in List", what)
	}
	// Both become part of a URL's path.
	name := h.Metadata.Name
	namespace := h.Metadata.Namespace
	if strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/%") || strings.ContainsAny(namespace, "/%.") {
		return errorAtLine(line, "Set metadata.name. A name must not contain / or %. A namespace must not contain /, % or a dot.",
			"%s has a missing or invalid name or namespace", what)
	}
	object := h.Object
	object.JSON = encoded
	r.objects = append(r.objects, &object)
	return nil
}

func errorAtLine(line int, remedy, format string, args ...any) error {
	return report.Errorf(report.KindConfig, "line %d: %w", line, fmt.Errorf(format, args...)).WithRemedy("%s", remedy)
}
