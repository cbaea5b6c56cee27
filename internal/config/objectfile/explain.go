package objectfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/upikit/upikit/report"
)

var (
	errMoreText      = errors.New("there is more text after the end of an object")
	errRepeatedKey   = errors.New("a key is repeated")
	errUnknownAnchor = errors.New("the object has an alias that names no anchor")
	errNotJSONData   = errors.New("the object has a key or a value that JSON cannot hold")
	errTooLarge      = errors.New("the file's aliases expand to more than 64 MiB")
)

const (
	moreTextRemedy = "Remove that text. If it is another object, put a line with --- before it."
	repeatedRemedy = "Remove one of the two keys; a key that << merges in counts too. If they belong to two objects, put a line with --- between the objects."
	yamlRemedy     = "Check the indentation and the quotes near that line, and indent with spaces. Templates must be rendered first."
)

var (
	// Only the YAML parser's syntax errors have this form. They are fixed sentences, while its other errors quote the file.
	syntaxErrorForm = regexp.MustCompile(`^yaml: line \d+: (.*)$`)
	lineNumberForm  = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?line (\d+):`)
	// oddSpaceForm matches a non-breaking space in a line's indentation, or after its key.
	oddSpaceForm = regexp.MustCompile(`^[ -]*(?:[\w./-]+: *)?\x{a0}`)
)

// explain turns an error from parsing a piece into one with a line of the file and a remedy.
func (c *converter) explain(p piece, err error) error {
	if stray := c.checkStrays(p); stray != nil {
		return stray
	}
	line := p.skipComments().line
	message := err.Error()
	if match := lineNumberForm.FindStringSubmatch(message); match != nil {
		number, _ := strconv.Atoi(match[1])
		line = p.line + number - 1
	}
	jsonSyntax, isJSONSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case isJSONSyntax:
		at := p.from(max(int(jsonSyntax.Offset)-1, 0))
		return problem(at.line, "Correct or remove it. If it is YAML, put a line with --- before it.", "the text after a JSON object is not valid JSON")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return problem(line, "Check that the file is complete, and that every bracket and quote is closed.", "the JSON object that starts here has no end")
	case errors.Is(err, errMoreText):
		return problem(line, moreTextRemedy, "%w", errMoreText)
	case strings.HasSuffix(message, "did not find expected <document start>"):
		// The parser counts this line from 0, and leaves out a 0.
		if lineNumberForm.MatchString(message) {
			line++
		}
		return problem(line, moreTextRemedy, "%w", errMoreText)
	case errors.Is(err, errRepeatedKey), strings.HasSuffix(message, "already set in map"):
		return problem(line, repeatedRemedy, "%w", errRepeatedKey)
	case strings.HasPrefix(message, "yaml: unknown anchor"):
		return problem(line, "Define the anchor with & earlier in the same document, or quote the value that starts with *.", "%w", errUnknownAnchor)
	case errors.Is(err, errTooLarge):
		return problem(line, "Use fewer aliases, or split the file.", "%w", err)
	case errors.Is(err, errNotJSONData), strings.HasPrefix(message, "yaml: invalid map key"):
		return problem(line, "Quote keys and values such as null and .inf. Templates must be rendered first.", "%w", errNotJSONData)
	case p.isJSON:
		return problem(line, "Check for a number that is too large.", "the JSON object cannot be read")
	}
	if match := syntaxErrorForm.FindStringSubmatch(message); match != nil {
		return problem(line, yamlRemedy, "not valid YAML: %s", match[1])
	}
	return problem(line, yamlRemedy, "the document that starts here is not valid YAML")
}

// withPasteHint adds to an error's remedy the first trace of copying from a web page in the document.
// These are hard to see, and the parser's message does not name them. upikit does not repair them, as oc would not.
func withPasteHint(err error, document piece) error {
	number := document.line
	for line := range strings.Lines(document.text) {
		hint := ""
		switch {
		case strings.HasPrefix(line, "```"):
			hint = "is a Markdown code fence: remove it"
		case oddSpaceForm.MatchString(line):
			hint = "has a non-breaking space: retype it as a plain one"
		}
		if hint != "" {
			failure := report.Classify(err, report.KindConfig)
			failure.Remedy = fmt.Sprintf("Line %d %s. %s", number, hint, failure.Remedy)
			return failure
		}
		number++
	}
	return err
}
