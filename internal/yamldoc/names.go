package yamldoc

import (
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxShown is the longest text that a finding repeats. Keys and tokens are longer.
const maxShown = 64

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
	if len(text) > maxShown || strings.ContainsAny(text, "{@\n") || strings.Contains(text, "PRIVATE KEY") {
		return "the value"
	}
	return strconv.Quote(text)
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
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-. "
	return key != "" && len(key) <= 40 && strings.Trim(key, allowed) == ""
}
