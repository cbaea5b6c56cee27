// Package shell writes text that bash takes as text.
package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:,@+"

// Quote makes one word of any text. The result holds no character that could steer a terminal.
func Quote(text string) string {
	switch {
	case text != "" && strings.Trim(text, bare) == "":
		return text
	case utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	var quoted strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(bare, b) >= 0 {
			quoted.WriteByte(b)
		} else {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		}
	}
	return "$'" + quoted.String() + "'"
}

// Sprintf quotes each argument, for the format's %s verbs.
func Sprintf(format string, words ...string) string {
	quoted := make([]any, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return fmt.Sprintf(format, quoted...)
}

// Comment wraps prose into lines that begin with a hash sign.
func Comment(text string) string {
	const width = 100
	var lines []string
	line := "#"
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width && line != "#" {
			lines, line = append(lines, line), "#"
		}
		line += " " + word
	}
	return strings.Join(append(lines, line), "\n")
}
