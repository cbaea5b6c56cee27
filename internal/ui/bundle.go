package ui

import (
	"io"

	"github.com/upikit/upikit/report"
)

// Bundle says where a bundle is, and how complete.
func Bundle(w io.Writer, bundle report.Bundle) {
	whole := 0
	for _, item := range bundle.Items {
		if item.Problem == "" {
			whole++
		}
	}
	Line(w, "Wrote %s", bundle.File)
	if whole < len(bundle.Items) {
		Line(w, "It holds %d of %d files in full; its index.txt says why not the rest.", whole, len(bundle.Items))
	}
	Line(w, "Secrets are blanked. Host names, addresses and paths are not.")
}
