// Package logtext reads logs and cleans them for display. It returns complete lines,
// without secrets and without characters that could control a terminal.
package logtext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/upikit/upikit/internal/secrets"
)

const (
	maxLineBytes = 1 << 20
	// A line that is too long is omitted completely, because truncating it could leave part of a secret.
	omittedLine = "[line omitted: longer than 1 MiB]"
)

// Writer splits its input into lines and cleans them. It buffers each line until the
// line is complete, so that a secret that arrives in pieces is still recognised.
type Writer struct {
	stream  *secrets.Stream
	emit    func(line string) error
	pending []byte
}

// NewWriter returns a Writer that passes each cleaned line, without its newline, to emit.
func NewWriter(redactor *secrets.Redactor, emit func(line string) error) *Writer {
	return &Writer{stream: redactor.Stream(), emit: emit}
}

func (w *Writer) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if len(w.pending) <= maxLineBytes {
			w.pending = append(w.pending, part...)
		}
		if part[len(part)-1] == '\n' {
			if err := w.Flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Flush emits the buffered line, even if it does not end in a newline.
func (w *Writer) Flush() error {
	line := string(w.pending)
	w.pending = w.pending[:0]
	switch {
	case line == "":
		return nil
	case len(line) > maxLineBytes:
		return w.emit(omittedLine)
	}
	// Remove colour codes first, because one in the middle of a secret would hide it from the redactor.
	return w.emit(w.stream.Line(stripControls(line)))
}

// Clean cleans a whole text in the same way as a Writer.
func Clean(redactor *secrets.Redactor, text []byte) []byte {
	var clean []byte
	w := NewWriter(redactor, func(line string) error {
		clean = append(append(clean, line...), '\n')
		return nil
	})
	_, _ = w.Write(text) // Write fails only if emit fails.
	_ = w.Flush()
	return clean
}

// stripControls removes escape sequences, and escapes all other unprintable characters.
func stripControls(line string) string {
	line = strings.Trim(line, "\r\n")
	if !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
		return line
	}
	var out strings.Builder
	for _, r := range ansi.Strip(strings.ToValidUTF8(line, "\uFFFD")) {
		switch {
		case r == '\r':
			out.WriteByte(' ')
		case r == '\t' || unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}
