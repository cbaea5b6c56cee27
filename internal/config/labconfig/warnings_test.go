package labconfig

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/internal/warning"
)

func TestAcceptWarningsInSeveralForms(t *testing.T) {
	for _, text := range []string{
		"acceptWarnings: [undersized, memory]",
		"acceptWarnings: undersized, memory",
		"acceptWarnings:\n- Undersized\n- memory\n- undersized",
	} {
		lab, findings := Parse(".", "lab.yaml", []byte(text))
		if want := (warning.Accepted{warning.Undersized, "memory"}); !slices.Equal(lab.AcceptWarnings, want) || len(findings) > 1 {
			t.Errorf("%q: got %v and %v", text, lab.AcceptWarnings, findings)
		}
	}
}

func TestAMistypedWarningIDGetsASuggestion(t *testing.T) {
	_, findings := Parse(".", "lab.yaml", []byte("acceptWarnings: [undersize]"))
	if len(findings) != 1 || findings[0].ID != string(warning.UnknownValue) || findings[0].Remedy != "Did you mean undersized?" {
		t.Errorf("got %+v", findings)
	}
}
