package diagnose

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

func TestEveryWarningCanBeAccepted(t *testing.T) {
	for id, f := range faults() {
		if f.severity == report.SeverityWarning && !slices.Contains(warning.All(), warning.ID(id)) {
			t.Errorf("add %s to warning.All", id)
		}
	}
}
