package ui

import (
	"io"

	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/report"
)

// Export lists the files of an exported directory, and then the files that contain secrets.
func Export(w io.Writer, folder report.Export) {
	for _, file := range folder.Files {
		Line(w, "Wrote %s", file)
	}
	Line(w, "")
	Line(w, "These files contain secrets:")
	for _, secret := range folder.Secrets {
		Line(w, "  %s: %s", secret.File, secret.Holds)
	}
	if len(folder.Unchecked) > 0 {
		Line(w, "These files come from your own files, and contain any secrets that you put in them:")
	}
	for _, file := range folder.Unchecked {
		Line(w, "  %s", file)
	}
	Line(w, "Read %s before you share the directory.", export.SecretsName)
}
