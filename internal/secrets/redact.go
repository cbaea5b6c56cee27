// Package secrets redacts text before it is shown or shared. It removes known secrets, and anything that looks
// like a secret.
package secrets

import "strings"

// Mark is the text that replaces a secret.
const Mark = "[redacted]"

// Redactor removes secrets from text. It is safe for concurrent use.
type Redactor struct {
	known *strings.Replacer
	rules []rule
}

// New returns a Redactor that also removes the given secrets, in their common encodings.
func New(known ...string) *Redactor {
	return &Redactor{known: newReplacer(known), rules: rules()}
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
	// keyLines is how many more lines may belong to a private key whose END marker has not been seen.
	keyLines int
}

// Stream returns a Stream for a new text.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Line redacts the next line, which has no line break.
func (s *Stream) Line(line string) string {
	// Redact known secrets before patterns. A pattern might replace part of a known secret, and the rest would
	// then not be recognised.
	line = s.redactor.known.Replace(s.redactKeys(line))
	return redactBase64(s.redactor.redactPatterns(line))
}
