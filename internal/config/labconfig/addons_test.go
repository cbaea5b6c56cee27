package labconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadPassword(t *testing.T) {
	longest := strings.Repeat("x", maxPassword)
	for name, c := range map[string]struct{ content, want, wantError string }{
		"no final newline":        {content: "pé", want: "pé"},
		"a BOM and CRLF":          {content: "\ufeffpé\r\n", want: "pé"},
		"UTF-16":                  {content: "\xff\xfe" + strings.Repeat("x\x00", maxPassword) + "\r\x00\n\x00", want: longest},
		"invalid UTF-8 on line 2": {content: "pé\nJos\xe9", want: "pé"},
		"Windows-1252":            {content: "p\xe9\n", wantError: "save the file as UTF-8"},
		"UTF-16 with no BOM":      {content: "p\x00w\x00", wantError: "save the file as UTF-8"},
		"too long":                {content: longest + "x", wantError: "1 to 72 bytes"},
	} {
		path := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := ReadPassword(path)
		if got != c.want || (err != nil && !strings.Contains(err.Error(), c.wantError)) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
