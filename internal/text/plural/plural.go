// Package plural writes a number together with its noun.
package plural

import "strconv"

// Count returns text such as "1 worker" or "2 workers". The plural of the noun must be the noun followed by "s".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
