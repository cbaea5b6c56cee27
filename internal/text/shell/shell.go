// Package shell quotes words and formats comments for bash.
package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const safeCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:,@+"

// Quote returns text as one shell word. The result contains no character that could control a terminal.
func Quote(text string) string {
	switch {
	case text != "" && strings.Trim(text, safeCharacters) == "":
		return text
	case utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	var quoted strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(safeCharacters, b) >= 0 {
			quoted.WriteByte(b)
		} else {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		}
	}
	return "$'" + quoted.String() + "'"
}

// Sprintf is like fmt.Sprintf, but it quotes each argument. The format must use only %s verbs.
func Sprintf(format string, words ...string) string {
	quoted := make([]any, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return fmt.Sprintf(format, quoted...)
}

// Comment formats text as a shell comment that fits in a terminal of 80 columns.
func Comment(text string) string {
	const width = 80
	var lines []string
	line := "#"
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width && line != "#" {
			lines = append(lines, line)
			line = "#"
		}
		line += " " + word
	}
	return strings.Join(append(lines, line), "\n")
}
