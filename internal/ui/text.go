// Package ui prints reports as text and as JSON. It escapes control characters in everything
// that it prints, because much of the text comes from files, guests and the network.
package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// timeLayout formats a time to the minute.
const timeLayout = "2006-01-02 15:04"

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// escape replaces every character that could control a terminal, including line breaks, with its Go escape.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteByte(' ')
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			quoted := strconv.QuoteRuneToASCII(r)
			out.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return out.String()
}

// indented escapes text of several lines. It indents all lines after the first, so that
// they cannot be mistaken for upikit's own messages.
func indented(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = escape(line)
	}
	return strings.Join(lines, "\n"+indent)
}

// Line prints one line of text.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, escape(fmt.Sprintf(format, args...)))
}

// JSON prints a result for scripts.
func JSON[T any](w io.Writer, result T) error {
	encoder := json.NewEncoder(jsonEscaper{w})
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// jsonEscaper escapes the characters that JSON allows unescaped but that can control a terminal.
type jsonEscaper struct{ io.Writer }

// Write escapes data and writes it. It requires whole characters, which json.Encoder always passes.
func (e jsonEscaper) Write(data []byte) (int, error) {
	var out []byte
	for _, r := range string(data) {
		if r == '\n' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	_, err := e.Writer.Write(out)
	return len(data), err
}

func table(w io.Writer, rows [][]string) {
	var aligned strings.Builder
	writer := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escape(cell)
		}
		fmt.Fprintln(writer, strings.Join(cells, "\t"))
	}
	_ = writer.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// counted returns a number with its noun, such as "1 worker" or "2 workers".
func duration(seconds float64) string {
	if seconds < 10 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}

func size(bytes int64) string {
	const mib, gib = 1 << 20, 1 << 30
	if bytes < gib {
		return fmt.Sprintf("%d MiB", (bytes+mib-1)/mib)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/gib), ".0") + " GiB"
}
