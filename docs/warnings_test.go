package docs_test

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/warning"
)

func TestEveryWarningIsExplained(t *testing.T) {
	manual := contentOf(t, "warnings.md") + contentOf(t, "host.md") + contentOf(t, "troubleshooting.md")
	for _, id := range warning.All() {
		if !strings.Contains(manual, "`"+string(id)+"`") {
			t.Errorf("no page explains the warning %s", id)
		}
	}
}
