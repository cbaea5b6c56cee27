package secrets

import "strings"

// withoutBlobs blanks long runs of base64. Nobody can see what one holds before sharing
// it, and a key's lines are known this way even where a log has lost its first.
func withoutBlobs(line string) string {
	var out strings.Builder
	copied := 0
	for start := 0; start < len(line); start++ {
		if line[start] == '\\' {
			start++ // The n of \n is no part of what follows.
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
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '+' || r == '/'
}

// looksEncoded tells base64 from digests, paths and CamelCase by its share of capitals.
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
		return lower > 0 && (upper*4 >= len(run) || digits > 1 && upper*8 >= len(run))
	}
	return lower > 0 && digits > 0 && upper*4 >= len(run)
}
