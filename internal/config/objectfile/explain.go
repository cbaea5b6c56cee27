package objectfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

var (
	errTrailingText  = errors.New("there is unexpected text after the end of an object")
	errRepeatedKey   = errors.New("a key is repeated")
	errUnknownAnchor = errors.New("the object has an alias that refers to an undefined anchor")
	errNotJSONData   = errors.New("the object has a key or a value that cannot be converted to JSON")
	errTooLarge      = errors.New("the file's aliases expand to more than 64 MiB")
)

const (
	trailingTextRemedy = "Remove that text. If it is another object, put a line with --- before it."
	repeatedRemedy     = "Remove one of the two keys. A key that is merged in with << also counts. " +
		"If they belong to two objects, put a line with --- between the objects."
	yamlRemedy = "Check the indentation and the quotes near that line, and indent with spaces. Templates must be rendered first."
)

var (
	// syntaxErrorForm matches the YAML parser's syntax errors. They are fixed sentences and safe to show, while its other
	// errors quote the file.
	syntaxErrorForm = regexp.MustCompile(`^yaml: line \d+: (.*)$`)
	lineNumberForm  = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?line (\d+):`)
	// oddSpaceForm matches a non-breaking space in a line's indentation, or after its key.
	oddSpaceForm = regexp.MustCompile(`^[ -]*(?:[\w./-]+: *)?\x{a0}`)
)

// explain converts a parser error into an error with the line number in the file and a remedy.
func (c *converter) explain(p fragment, err error) error {
	if encodingErr := c.checkEncoding(p); encodingErr != nil {
		return encodingErr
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
		return errorAtLine(at.line, "Correct or remove it. If it is YAML, put a line with --- before it.", "the text after a JSON object is not valid JSON")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errorAtLine(line, "Check that the file is complete, and that every bracket and quote is closed.", "the JSON object that starts here is incomplete")
	case errors.Is(err, errTrailingText):
		return errorAtLine(line, trailingTextRemedy, "%w", errTrailingText)
	case strings.HasSuffix(message, "did not find expected <document start>"):
		// For this error the parser counts lines from 0, and omits the line number if it is 0.
		if lineNumberForm.MatchString(message) {
			line++
		}
		return errorAtLine(line, trailingTextRemedy, "%w", errTrailingText)
	case errors.Is(err, errRepeatedKey), strings.HasSuffix(message, "already set in map"):
		return errorAtLine(line, repeatedRemedy, "%w", errRepeatedKey)
	case strings.HasPrefix(message, "yaml: unknown anchor"):
		return errorAtLine(line, "Define the anchor with & earlier in the same document, or quote the value that starts with *.", "%w", errUnknownAnchor)
	case errors.Is(err, errTooLarge):
		return errorAtLine(line, "Use fewer aliases, or split the file.", "%w", err)
	case errors.Is(err, errNotJSONData), strings.HasPrefix(message, "yaml: invalid map key"):
		return errorAtLine(line, "Quote keys and values such as null and .inf. Templates must be rendered first.", "%w", errNotJSONData)
	case p.isJSON:
		return errorAtLine(line, "Check for a number that is too large.", "the JSON object cannot be read")
	}
	if match := syntaxErrorForm.FindStringSubmatch(message); match != nil {
		cause := match[1]
		if yamldoc.CountsLinesFromZero(cause) {
			lastLine := p.line + strings.Count(strings.TrimSuffix(p.text, "\n"), "\n")
			line = min(line+1, lastLine)
		}
		if yamldoc.IsBracketError(cause) {
			return errorAtLine(line, yamldoc.BracketRemedy+" The opening bracket may be on an earlier line.", "not valid YAML: %s", cause)
		}
		return errorAtLine(line, yamlRemedy, "not valid YAML: %s", cause)
	}
	return errorAtLine(line, yamlRemedy, "the document that starts here is not valid YAML")
}

// withPasteHint adds a hint to an error's remedy if the document shows signs of being copied from a web page. These are
// hard to see, and the parser's message does not mention them. upikit does not repair them, because oc does not either.
func withPasteHint(err error, document fragment) error {
	number := document.line
	for line := range strings.Lines(document.text) {
		hint := ""
		switch {
		case strings.HasPrefix(line, "```"):
			hint = "is a Markdown code fence: remove it"
		case oddSpaceForm.MatchString(line):
			hint = "has a non-breaking space: replace it with a normal space"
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
