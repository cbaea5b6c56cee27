package ui

import (
	"io"

	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/report"
)

// Export lists the files of an exported folder, and then those that hold secrets.
func Export(w io.Writer, folder report.Export) {
	for _, file := range folder.Files {
		Line(w, "Wrote %s", file)
	}
	Line(w, "")
	Line(w, "These files hold secrets:")
	for _, secret := range folder.Secrets {
		Line(w, "  %s: %s", secret.File, secret.Holds)
	}
	if len(folder.Unchecked) > 0 {
		Line(w, "These come from your own files. They hold any secret that you put there:")
	}
	for _, file := range folder.Unchecked {
		Line(w, "  %s", file)
	}
	Line(w, "Read %s before you share the folder.", export.SecretsName)
}
