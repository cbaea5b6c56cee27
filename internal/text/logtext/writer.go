// Package logtext reads logs and makes them fit to show: whole lines, with no secret
// and nothing that could steer a terminal.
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
	longestLine = 1 << 20
	// A line is left out whole, because a cut could fall inside a secret.
	overlong = "[a line of over 1 MiB is left out]"
)

// Writer cuts what is written to it into lines and cleans them. A line waits for its
// end, so a secret that arrives in pieces is still recognised.
type Writer struct {
	stream  *secrets.Stream
	emit    func(line string) error
	pending []byte
}

// NewWriter hands each clean line, without its break, to emit.
func NewWriter(redactor *secrets.Redactor, emit func(line string) error) *Writer {
	return &Writer{stream: redactor.Stream(), emit: emit}
}

func (w *Writer) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if len(w.pending) <= longestLine {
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

// Flush ends a last line that has no break.
func (w *Writer) Flush() error {
	line := string(w.pending)
	w.pending = w.pending[:0]
	switch {
	case line == "":
		return nil
	case len(line) > longestLine:
		return w.emit(overlong)
	}
	// Colours go first, since one in the middle of a secret would hide it.
	return w.emit(w.stream.Line(harmless(line)))
}

// Clean is a whole text as a Writer would give it.
func Clean(redactor *secrets.Redactor, text []byte) []byte {
	var clean []byte
	w := NewWriter(redactor, func(line string) error {
		clean = append(append(clean, line...), '\n')
		return nil
	})
	_, _ = w.Write(text) // fails only if emit does
	_ = w.Flush()
	return clean
}

// harmless drops escape sequences, and spells out any other character that does not print.
func harmless(line string) string {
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
