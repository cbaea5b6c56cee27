package ui

import (
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// wrapWidth is the width of a standard terminal.
const wrapWidth = 80

// spacedWord matches a word with the spaces before it. A command between backticks counts as one word.
var spacedWord = regexp.MustCompile(" *(?:`[^`]*`|[^ ])+")

// Wrap breaks a line at spaces so that it fits in 80 columns, and starts each added line with indent.
// It never breaks a word, or a command between backticks, which the user may want to copy.
func Wrap(line, indent string) string {
	var lines []string
	current := ""
	for _, word := range spacedWord.FindAllString(line, -1) {
		if current != "" && utf8.RuneCountInString(current+word) > wrapWidth {
			lines = append(lines, current)
			current = indent + strings.TrimLeft(word, " ")
		} else {
			current += word
		}
	}
	return strings.Join(append(lines, current), "\n")
}

// Wrapped returns a writer that applies Wrap to every line. Each write must contain whole lines.
// If w is an Output, the result completes commands for the same shell.
func Wrapped(w io.Writer, indent string) io.Writer {
	return Output{Writer: wrappingWriter{out: w, indent: indent}, Shell: shellOf(w)}
}

type wrappingWriter struct {
	out    io.Writer
	indent string
}

func (w wrappingWriter) Write(data []byte) (int, error) {
	lines := strings.Split(string(data), "\n")
	for i, line := range lines {
		lines[i] = Wrap(line, w.indent)
	}
	_, err := io.WriteString(w.out, strings.Join(lines, "\n"))
	return len(data), err
}
