package yamldoc

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/upikit/upikit/internal/warning"
)

// cleanLines splits text into lines and repairs paste errors in them, such as invisible white space that YAML rejects
// or misreads.
func (d *Doc) cleanLines(text string) []string {
	lines := strings.Split(text, "\n")
	d.removeCodeFence(lines)
	warned := false
	started := false
	for i, line := range lines {
		if column := firstOutsideComment(line, isSpecialSpace); column > 0 && !warned {
			warned = true
			d.add(d.at(i+1, column).Warnf(warning.RepairedInput, "Replace them with normal spaces.",
				"the file contains non-breaking or invisible spaces, starting here; they are read as normal white space"))
		}
		line = strings.TrimRight(strings.Map(plainSpace, line), " \t")
		content := strings.TrimLeft(line, " \t")
		switch {
		case strings.HasPrefix(content, "#"):
			line = strings.Repeat(" ", len(line)-len(content)) + content
		case content == "---" && !started:
			line = content
		case content != "":
			started = true
		}
		lines[i] = line
	}
	d.fixPunctuation(lines)
	return lines
}

func isSpecialSpace(r rune) bool { return plainSpace(r) != r }

func plainSpace(r rune) rune {
	switch {
	case r == '\u200b', r == '\u2060', r == '\ufeff', r == '\u200e', r == '\u200f':
		return -1
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

// firstOutsideComment returns the column of the first matching rune before any comment, or 0.
func firstOutsideComment(line string, match func(rune) bool) int {
	previous := ' '
	for i, r := range []rune(line) {
		if r == '#' && unicode.IsSpace(previous) {
			break
		}
		if match(r) {
			return i + 1
		}
		previous = r
	}
	return 0
}

func isTypographicQuote(r rune) bool { return plainQuote(r) != r }

func plainQuote(r rune) rune {
	switch r {
	case '‘', '’', '‚', '‛':
		return '\''
	case '“', '”', '„', '‟':
		return '"'
	}
	return r
}

// Straighten turns typographic quotes into plain ones. An apostrophe inside a word stays.
func Straighten(text string) string {
	runes := []rune(text)
	for i, r := range runes {
		if r == '’' && i > 0 && i+1 < len(runes) && unicode.IsLetter(runes[i-1]) && unicode.IsLetter(runes[i+1]) {
			continue
		}
		runes[i] = plainQuote(r)
	}
	return string(runes)
}

// straightenOuter converts only the quotes around each line's value. It is for values that contain quotes of the same
// kind.
func straightenOuter(text string) string {
	const lead, comment = `(?m)^( *(?:- +)?(?:\w+: +)?)`, `( +#.*)?$`
	text = regexp.MustCompile(lead+`['‘’‚](.*)['‘’]`+comment).ReplaceAllString(text, `$1'$2'$3`)
	return regexp.MustCompile(lead+`["“”„](.*)["“”]`+comment).ReplaceAllString(text, `$1"$2"$3`)
}
