// Package textfile turns the bytes of a user's file into text. A file is UTF-8, unless
// a byte order mark says that it is UTF-16. No encoding is ever guessed.
package textfile

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Problem and Remedy are the message and the remedy of an error about a stray byte.
const (
	Problem = "this line is not valid UTF-8 text"
	Remedy  = "Save the file as UTF-8."
)

// Replacement replaces each stray byte in decoded text. A stray byte is one that is not valid in the file's encoding.
const Replacement = "\ufffd"

// NewReader decodes r to valid UTF-8 with no byte order mark.
func NewReader(r io.Reader) io.Reader {
	// After a UTF-8 mark, BOMOverride passes stray bytes through unchanged.
	decoder := transform.Chain(unicode.BOMOverride(unicode.UTF8.NewDecoder()), runes.ReplaceIllFormed())
	return transform.NewReader(r, decoder)
}

// Decode returns the text of a file with Unix line ends. It also reports whether the
// file has stray bytes. A NUL counts as one: UTF-16 with no byte order mark is full of them.
func Decode(data []byte) (text string, hasStrays bool) {
	var decoded strings.Builder
	decoded.Grow(len(data))
	_, _ = io.Copy(&decoded, NewReader(bytes.NewReader(data))) // The decoder replaces what it cannot read, and never fails.
	text = decoded.String()
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	// A valid file may have replacement characters of its own.
	replaced := strings.Count(text, Replacement) > bytes.Count(data, []byte(Replacement))
	return text, replaced || strings.Contains(text, "\x00")
}
