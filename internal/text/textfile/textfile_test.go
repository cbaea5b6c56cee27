package textfile

import "testing"

func TestDecode(t *testing.T) {
	for name, c := range map[string]struct {
		data, want string
		hasStrays  bool
	}{
		"empty":                           {"", "", false},
		"UTF-8":                           {"é\n", "é\n", false},
		"UTF-8 with a BOM":                {"\ufeffé\n", "é\n", false},
		"UTF-16LE":                        {"\xff\xfe\xe9\x00\r\x00\n\x00", "é\n", false},
		"UTF-16BE":                        {"\xfe\xff\x00\xe9\x00\n", "é\n", false},
		"line endings":                    {"a\r\nb\rc\r\r\n", "a\nb\nc\n", false},
		"a literal replacement character": {"\ufffd", "\ufffd", false},
		"Windows-1252":                    {"caf\xe9", "caf\ufffd", true},
		"a stray byte after the BOM":      {"\ufeffcaf\xe9", "caf\ufffd", true},
		"truncated UTF-16":                {"\xff\xfea\x00b", "a\ufffd", true},
		"UTF-16 without a BOM":            {"a\x00", "a\x00", true},
	} {
		got, hasStrays := Decode([]byte(c.data))
		if got != c.want || hasStrays != c.hasStrays {
			t.Errorf("%s: got %q, %t; want %q, %t", name, got, hasStrays, c.want, c.hasStrays)
		}
	}
}

func TestStrayInYAML(t *testing.T) {
	for data, want := range map[string]Position{
		"# caf\xe9\na: b # caf\xe9\n":          {},
		"a: |\n  text\n# caf\xe9\n":            {},
		"# caf\xe9\na: é\xe9\n":                {2, 5},
		"a:\n\xa0\xa0b: [\n":                   {2, 1},
		"a: 'no. #1 caf\xe9'\n":                {1, 15},
		"# \xe9\na: |\n  true\n  # caf\xe9\n":  {4, 8},
		"a: b\n---\nc: http://d.test/#\xe9 \n": {3, 19},
		"#\x00 \x00":                           {1, 2},
	} {
		text, _ := Decode([]byte(data))
		got, found := StrayInYAML(text)
		if got != want || found != (want != Position{}) {
			t.Errorf("%q: got %v, %t; want %v", data, got, found, want)
		}
	}
}
