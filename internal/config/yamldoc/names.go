package yamldoc

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// maxShown is the longest text that a finding repeats. Keys and tokens are longer.
const maxShown = 64

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// Nearest gives the candidate most like word, and whether it is near enough to be a slip of the hand.
func Nearest(word string, candidates []string) (string, bool) {
	word = strings.ToLower(word[:min(len(word), maxShown)])
	nearest, least := "", 0
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); nearest == "" || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest, nearest != "" && least <= max(2, len(nearest)/3)
}

// Quote shows a value in a finding, unless it may be a secret that landed in the wrong field.
func Quote(text string) string {
	if len(text) > maxShown || strings.ContainsAny(text, "{@\n") || strings.Contains(text, "PRIVATE KEY") || holdsEncodedSecret(text) {
		return "the value"
	}
	return strconv.Quote(text)
}

// holdsEncodedSecret finds base64 of user:password, even cut short, and a line of a private key.
func holdsEncodedSecret(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(alphanumeric+"+/", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		decoded, _ := base64.StdEncoding.DecodeString(word[:len(word)/4*4])
		login := strings.TrimSpace(string(decoded))
		return len(word) >= maxShown || len(word) >= 8 && strings.Contains(login, ":") && isASCII(login) && !strings.ContainsFunc(login, unicode.IsControl)
	})
}

// join adds a key to a field's path. What does not look like a key may be part of a secret, and is left out.
func join(field, key string) string {
	if !isName(key) {
		key = "?"
	}
	if field == "" {
		return key
	}
	return field + "." + key
}

func isName(key string) bool {
	return key != "" && len(key) <= 40 && strings.Trim(key, alphanumeric+"_-. ") == "" && !holdsEncodedSecret(key)
}
