package secrets

import "strings"

// redactBase64 redacts long runs of base64, because users cannot see what they contain before sharing them. This
// also catches the lines of a private key when a log has lost the BEGIN line.
func redactBase64(line string) string {
	var out strings.Builder
	copied := 0
	for start := 0; start < len(line); start++ {
		if line[start] == '\\' {
			start++ // Skip the escaped character: the n of \n is not part of the following text.
			continue
		}
		end := start
		for end < len(line) && isBase64(rune(line[end])) {
			end++
		}
		if looksEncoded(line[start:end]) {
			out.WriteString(line[copied:start] + Mark)
			copied = len(line) - len(strings.TrimLeft(line[end:], "="))
		}
		start = max(start, end-1)
	}
	if copied == 0 {
		return line
	}
	return out.String() + line[copied:]
}

func isBase64(r rune) bool {
	return ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9') || r == '+' || r == '/'
}

// looksEncoded reports whether run looks like base64. The share of upper-case letters distinguishes it from
// digests, paths and CamelCase names.
func looksEncoded(run string) bool {
	if len(run) < 32 {
		return false
	}
	var upper, lower, digits int
	for _, r := range run {
		switch {
		case 'A' <= r && r <= 'Z':
			upper++
		case 'a' <= r && r <= 'z':
			lower++
		case '0' <= r && r <= '9':
			digits++
		}
	}
	if len(run) >= 60 {
		return lower > 0 && (upper*4 >= len(run) || (digits > 1 && upper*8 >= len(run)))
	}
	return lower > 0 && digits > 0 && upper*4 >= len(run)
}
