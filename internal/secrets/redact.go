// Package secrets takes secrets out of text that is about to be shown or shared: those
// that it is told of, and whatever has the shape of one.
package secrets

import "strings"

// Mark stands where a secret stood.
const Mark = "[redacted]"

// Redactor is safe for concurrent use.
type Redactor struct {
	known *strings.Replacer
	rules []rule
}

// New makes a Redactor that also knows these secrets, in their usual encodings.
func New(known ...string) *Redactor {
	return &Redactor{known: replacerOf(known), rules: rules()}
}

// String redacts a text of any number of lines, and keeps its line breaks.
func (r *Redactor) String(text string) string {
	var out strings.Builder
	stream := r.Stream()
	for line := range strings.Lines(text) {
		body := strings.TrimRight(line, "\r\n")
		out.WriteString(stream.Line(body))
		out.WriteString(line[len(body):])
	}
	return out.String()
}

// Stream redacts one text line by line, and remembers when it is inside a private key.
type Stream struct {
	redactor *Redactor
	// keyLines is how many more lines may belong to a key whose end has not come.
	keyLines int
}

// Stream starts a text.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Line redacts the next line, which has no line break.
func (s *Stream) Line(line string) string {
	// Known secrets go before shapes, which might take a part of one and leave the rest unrecognisable.
	line = s.redactor.known.Replace(s.withoutKeys(line))
	return withoutBlobs(s.redactor.withoutShapes(line))
}
