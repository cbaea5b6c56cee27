package secrets

import "strings"

const (
	// maxKeyLines is the maximum number of lines in a private key, with room for other programs' log lines in
	// between.
	maxKeyLines = 200
	keyLabel    = "PRIVATE KEY"
)

// redactKeys redacts PEM private keys. A key may be on one line, or on many lines that each have a log prefix.
func (s *Stream) redactKeys(line string) string {
	if !strings.Contains(line, keyLabel) {
		if s.keyLines == 0 {
			return line
		}
		s.keyLines--
		return redactTrailingBase64(line)
	}
	var out strings.Builder
	for {
		begin, afterBegin := findKeyBoundary(line, "-----BEGIN ")
		if begin < 0 {
			break
		}
		out.WriteString(line[:begin] + Mark)
		end, afterEnd := findKeyBoundary(line[afterBegin:], "-----END ")
		if end < 0 {
			s.keyLines = maxKeyLines
			return out.String()
		}
		line = line[afterBegin+afterEnd:]
	}
	if end, afterEnd := findKeyBoundary(line, "-----END "); end >= 0 {
		s.keyLines = 0
		return out.String() + line[:end] + Mark + line[afterEnd:]
	}
	return out.String() + line
}

// findKeyBoundary returns the position of the first BEGIN or END marker of a private key, as selected by opening.
// It returns -1, -1 if there is none.
func findKeyBoundary(text, opening string) (start, end int) {
	for {
		found := strings.Index(text[end:], opening)
		if found < 0 {
			return -1, -1
		}
		start = end + found
		end = start + len(opening)
		if label, _, closed := strings.Cut(text[end:], "-----"); closed && strings.Contains(label, keyLabel) {
			return start, end + len(label) + len("-----")
		}
	}
}

// redactTrailingBase64 redacts the base64 text at the end of a line.
func redactTrailingBase64(line string) string {
	body := strings.TrimRight(line, ` "',`)
	head := strings.TrimRightFunc(body, func(r rune) bool { return r == '=' || isBase64(r) })
	if (len(body)-len(head))%4 != 0 || head == body {
		return line
	}
	return head + Mark + line[len(body):]
}
