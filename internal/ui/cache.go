package ui

import (
	"cmp"
	"io"
	"strings"

	"github.com/upikit/upikit/report"
)

// Cache prints the contents of the cache.
func Cache(w io.Writer, cache report.Cache) {
	rows := [][]string{{"KIND", "NAME", "SIZE", "USED BY"}}
	for _, item := range cache.Items {
		if item.Partial {
			item.Name += " (partial)"
		}
		rows = append(rows, []string{string(item.Kind), item.Name, size(item.Bytes), cmp.Or(strings.Join(item.UsedBy, ", "), "unused")})
	}
	if len(cache.Items) == 0 {
		Line(w, "The cache is empty.")
	} else {
		table(w, rows)
	}
	printUnchecked(w, cache.Unobserved)
}

// Pruned prints what was removed from the cache.
func Pruned(w io.Writer, removed report.Cache) {
	for _, item := range removed.Items {
		Line(w, "Removed %s %s (%s)", item.Kind, item.Name, size(item.Bytes))
	}
	if len(removed.Items) == 0 {
		Line(w, "The cache has no unused items; nothing was changed.")
	}
	printUnchecked(w, removed.Unobserved)
}
