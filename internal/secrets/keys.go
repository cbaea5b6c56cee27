package secrets

import "strings"

const (
	// longestKey is in lines, with room for other programs' lines in between.
	longestKey = 200
	keyLabel   = "PRIVATE KEY"
)

// withoutKeys blanks PEM private keys, whether on one line or on many with a log's prefix before each.
func (s *Stream) withoutKeys(line string) string {
	if !strings.Contains(line, keyLabel) {
		if s.keyLines == 0 {
			return line
		}
		s.keyLines--
		return withoutLastWord(line)
	}
	var out strings.Builder
	for {
		begin, afterBegin := armour(line, "-----BEGIN ")
		if begin < 0 {
			break
		}
		out.WriteString(line[:begin] + Mark)
		end, afterEnd := armour(line[afterBegin:], "-----END ")
		if end < 0 {
			s.keyLines = longestKey
			return out.String()
		}
		line = line[afterBegin+afterEnd:]
	}
	if end, afterEnd := armour(line, "-----END "); end >= 0 {
		s.keyLines = 0
		return out.String() + line[:end] + Mark + line[afterEnd:]
	}
	return out.String() + line
}

// armour finds the first line of dashes that opens or closes a private key, or gives -1.
func armour(text, opening string) (start, end int) {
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

// withoutLastWord blanks the base64 that a line ends with.
func withoutLastWord(line string) string {
	body := strings.TrimRight(line, ` "',`)
	head := strings.TrimRightFunc(body, func(r rune) bool { return r == '=' || isBase64(r) })
	if (len(body)-len(head))%4 != 0 || head == body {
		return line
	}
	return head + Mark + line[len(body):]
}
