package shell

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
)

func TestBashReadsQuotedTextBack(t *testing.T) {
	for _, text := range []string{"", "plain/path-1.0", "two words", "it's", `$(touch x) "; \`, "a=b", "~", "é", "line\nbreak\x1b[31m", "\xff"} {
		command := Sprintf("printf '<%%s>' %s", text)
		if strings.ContainsFunc(command, unicode.IsControl) {
			t.Errorf("%q contains a control character", command)
		}
		if out, err := exec.Command("bash", "-c", command).Output(); err != nil || string(out) != "<"+text+">" {
			t.Errorf("%s printed %q, %v", command, out, err)
		}
	}
}

func TestCommentKeepsEveryLineAComment(t *testing.T) {
	for line := range strings.Lines(Comment("first\nrm -r x " + strings.Repeat("word ", 60))) {
		if !strings.HasPrefix(line, "# ") || len(line) > 81 {
			t.Errorf("line %q", line)
		}
	}
}
