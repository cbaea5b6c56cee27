package ui

import (
	"io"

	"github.com/upikit/upikit/report"
)

// Bundle prints the path of a bundle and how many of its files are missing or incomplete.
func Bundle(w io.Writer, bundle report.Bundle) {
	incomplete := 0
	for _, item := range bundle.Items {
		if item.Problem != "" {
			incomplete++
		}
	}
	Line(w, "Wrote %s", bundle.File)
	if incomplete > 0 {
		Line(w, "%d of %d files are missing or incomplete; see index.txt in the archive.", incomplete, len(bundle.Items))
	}
	Line(w, "Secrets are redacted. Host names, addresses and paths are not redacted.")
}
