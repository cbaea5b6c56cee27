package ignition

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestASyntaxErrorNamesTheLineOfTheOpenBracket(t *testing.T) {
	err := yaml.Unmarshal([]byte("kind: ConfigMap\napiVersion: v1\nmetadata: {name: a\ndata:\n  b: c\n"), new(yaml.Node))
	if got := syntaxError("extra.yaml", err).Error(); !strings.HasPrefix(got, "extra.yaml: line 3: ") {
		t.Errorf("got %q, want line 3", got)
	}
}
