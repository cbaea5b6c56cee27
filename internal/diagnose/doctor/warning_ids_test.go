package doctor

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/internal/warning"
)

func TestEveryWarningCanBeAccepted(t *testing.T) {
	for _, name := range Names(Always) {
		if !slices.Contains(warning.All(), warning.ID(name)) {
			t.Errorf("add %s to warning.All", name)
		}
	}
}
