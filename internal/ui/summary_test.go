package ui

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestInstalledSuggestsTheCacheOnlyWhenItIsOff(t *testing.T) {
	for _, on := range []bool{false, true} {
		var out strings.Builder
		Installed(&out, report.Summary{ImageCache: on})
		if suggested := strings.Contains(out.String(), "cache: true"); suggested == on {
			t.Errorf("with the cache on=%t it printed:\n%s", on, &out)
		}
	}
}
