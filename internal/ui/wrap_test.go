package ui

import (
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestWrapKeepsWordsAndCommandsWhole(t *testing.T) {
	full := strings.Repeat("é", 78) + " a"
	for line, want := range map[string]string{
		"":                                 "",
		"  -> two  spaces":                 "  -> two  spaces",
		"an odd ` backtick":                "an odd ` backtick",
		full:                               full,
		full + " b":                        full + "\n# b",
		full[20:] + " `upikit up --step`.": full[20:] + "\n# `upikit up --step`.",
		strings.Repeat("x", 90):            strings.Repeat("x", 90),
	} {
		if got := Wrap(line, "# "); got != want {
			t.Errorf("Wrap(%q) = %q, want %q", line, got, want)
		}
	}
}

func TestLessonsFitIn80Columns(t *testing.T) {
	long := strings.Repeat("unbreakable ", 30)
	command := "echo " + strings.Repeat("argument ", 20) + "end"
	lesson := report.Lesson{
		Step: "network", Title: long, Why: long, Hints: []string{long},
		Actions: []report.Action{{Purpose: long, Commands: []string{command}}},
	}
	course := report.Course{Directory: "/lab", Lesson: &lesson, Missing: []string{long}}
	var out strings.Builder
	Course(&out, course, true)
	Hints(&out, course)

	lines := strings.Split(out.String(), "\n")
	if !slices.Contains(lines, command) {
		t.Errorf("the command was changed:\n%s", &out)
	}
	for _, line := range lines {
		if strings.Contains(line, "unbreakable") && (len(line) > 80 || !strings.HasPrefix(line, "#")) {
			t.Errorf("%q is not a comment that fits in 80 columns", line)
		}
	}
	if got := strings.Count(out.String(), "unbreakable"); got != 5*30 {
		t.Errorf("%d words are unbroken, want 150:\n%s", got, &out)
	}
}
