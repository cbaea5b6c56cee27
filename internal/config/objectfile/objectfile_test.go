package objectfile

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/upikit/upikit/report"
)

func asYAML(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func asJSON(name string) string {
	return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"` + name + `"}}`
}

func asItem(name string) string {
	return "- {apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

const listStart = "apiVersion: v1\nkind: List\nitems:\n"

func utf16(text string, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(text)
	return encoded
}

// parseBothWays runs a check twice: with each list parsed as a whole, and with each list split into items.
func parseBothWays(text string, check func(objects []*Object, err error)) {
	check(Parse([]byte(text)))
	check(parse([]byte(text), 0))
}

func joined(objects []*Object) string {
	var all strings.Builder
	for _, object := range objects {
		all.Write(object.JSON)
	}
	return all.String()
}

func TestEveryObjectIsRead(t *testing.T) {
	two := asYAML("a") + "---\n" + asYAML("b")
	for name, text := range map[string]string{
		"documents":               two,
		"CRLF":                    strings.ReplaceAll(two, "\n", "\r\n"),
		"CR":                      strings.ReplaceAll(two, "\n", "\r"),
		"UTF-16":                  utf16(two, unicode.UseBOM),
		"joined files with BOMs":  "\ufeff" + asYAML("a") + "\ufeff---\n\ufeff" + asYAML("b"),
		"stray bytes in comments": "# Jos\xe9\n" + asYAML("a # \xe9") + "--- # \xe9\n" + asYAML("b"),
		"an end marker":           asYAML("a") + "...\n" + asYAML("b") + "...",
		"a directive":             "%YAML 1.2\n---\n" + two,
		"text after the marker":   "--- " + asJSON("a") + "\n--- " + asJSON("b"),
		"a comment at the marker": asYAML("a") + "---#b\n" + asYAML("b"),
		"empty documents":         "---\n---\nnull\n---\n" + two + "---\n\t\n# end",
		"joined JSON":             asJSON("a") + asJSON("b"),
		"JSON lines":              "# a comment\n" + asJSON("a") + "\n\n" + asJSON("b") + " # another",
		"joined JSON with BOMs":   "\ufeff" + asJSON("a") + "\ufeff" + asJSON("b"),
		"JSON and YAML":           asJSON("a") + "\n---\n" + asYAML("b"),
		"a last line of 4096":     asYAML("a") + fmt.Sprintf("---\n%-4096s", asJSON("b")),
		"one line of 4096":        fmt.Sprintf("%4096s", asJSON("a")+asJSON("b")),
		"a list":                  listStart + asItem("a") + "# between\n" + asItem("b"),
		"a list with a name":      listStart + asItem("a") + asItem("b") + "metadata: {name: mine}\n",
		"a list in a list":        listStart + asItem("a") + "- {apiVersion: v1, kind: List, items: [" + asJSON("b") + "]}",
		"an empty list":           listStart + "---\n" + two,
		"a JSON list and more":    `{"items":[` + asJSON("a") + `],"apiVersion":"v1","kind":"ConfigMapList"}` + asJSON("b"),
		"an anchor across items":  listStart + strings.Replace(asItem("a"), "v1", "&v v1", 1) + strings.Replace(asItem("b"), "v1", "*v", 1),
	} {
		parseBothWays(text, func(objects []*Object, err error) {
			if got := joined(objects); err != nil || got != asJSON("a")+asJSON("b") {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		})
	}
}

// A cluster keeps a digest of these bytes, and applies its objects again if they change.
func TestJSONEncodingOfValuesIsStable(t *testing.T) {
	const yamlStart, jsonStart = "apiVersion: v1\nkind: AccessList\nmetadata: {name: a}\n", `{"apiVersion":"v1","kind":"AccessList","metadata":{"name":"a"},`
	for text, want := range map[string]string{
		yamlStart + "spec: {z: yes, 1: 0644, on: 1.50, 2.5: 2024-01-02, a: <b>}": `"spec":{"1":420,"2.5":"2024-01-02","a":"\u003cb\u003e","true":1.5,"z":true}`,
		yamlStart + "spec: |\n  no line end":                                     `"spec":"no line end\n"`,
		yamlStart + "spec: \ufffd":                                               "\"spec\":\"\ufffd\"",
		yamlStart + "items:\n- 1\n- 2\n":                                         `"items":[1,2]`,
		jsonStart + `"spec":[1.0, 1e3, 9007199254740993, "\ud83d\ude00\/"]}`:     `"spec":[1,1000,9007199254740993,"😀/"]`,
	} {
		parseBothWays(text, func(objects []*Object, err error) {
			if err != nil || len(objects) != 1 || !strings.Contains(joined(objects), want) {
				t.Errorf("%s: got %s, %v", text, joined(objects), err)
			}
		})
	}
}

func TestInvalidFilesAreRejected(t *testing.T) {
	const secret = "hunter2"
	bomb := asYAML("a") + "big: &big " + strings.Repeat("x", 1<<20) + "\nmore: [" + strings.Repeat("*big, ", 70) + "]"
	for name, c := range map[string]struct{ text, want, remedy string }{
		"junk after JSON":         {asJSON("a") + "\n\n" + secret, "line 3: the text after a JSON object", "---"},
		"YAML after JSON":         {asJSON("a") + "\n" + asYAML("b"), "line 2: the text after a JSON object", "---"},
		"JSON that is cut off":    {asJSON("a") + "\n" + asJSON(secret)[:66], "line 2: the JSON object that starts here is incomplete", "complete"},
		"joined YAML in braces":   {"{apiVersion: v1}\n{kind: " + secret + "}", "line 2: there is unexpected text", "---"},
		"less indentation":        {"---\n  kind: A\n  apiVersion: v1\nkind: " + secret, "line 4: there is unexpected text", "---"},
		"junk after an end":       {asYAML("a") + "...\n" + secret, "line 6: the object needs", "apiVersion"},
		"junk after a list":       {listStart + asItem("a") + secret + "\nb: c", "line 6: not valid YAML", "indentation"},
		"an open bracket":         {asYAML("a") + "data: {a: " + secret + "\n", "line 5: not valid YAML", "closing bracket"},
		"a misaligned key":        {asYAML("a") + " b: " + secret + "\nc: d\n", "line 5: not valid YAML", "indentation"},
		"joined YAML":             {asYAML("a") + asYAML(secret), "line 5: a key is repeated", "---"},
		"a repeated JSON key":     {`{"a":{"` + secret + `":1,"` + secret + `":2}}`, "line 1: a key is repeated", "Remove"},
		"items twice":             {`{"apiVersion":"v1","kind":"List","items":[` + asJSON("a") + `],"items":null}`, "a key is repeated", "Remove"},
		"one key in two forms":    {asYAML("a") + "data: {1: a, '1': b}", "a key is repeated", "Remove"},
		"a list with no items":    {"apiVersion: v1\nkind: List\nitem:\n" + asItem("a"), "line 1: the object is a list, but its items are missing", "`items`"},
		"a misspelled list":       {"apiVersion: v1\nkind: list\nitems:\n" + asItem("a"), "its kind does not end in List", "kind: List"},
		"a code fence":            {"```yaml\n" + asYAML("a") + "```\n", "not valid YAML", "Line 1 is a Markdown code fence"},
		"a non-breaking space":    {strings.Replace(asYAML("a"), "  ", "\u00a0\u00a0", 1), "invalid name", "Line 4 has a non-breaking space"},
		"a plain list":            {"# all\n[" + asJSON("a") + "]", "line 2: this is a plain list", "kind: List"},
		"an item with no name":    {listStart + asItem("a") + asItem("''"), "missing or invalid name", "metadata.name"},
		"a tab in an item":        {listStart + asItem("a") + "- a: b\n\tc: " + secret, "line 6: not valid YAML", "spaces"},
		"an unknown anchor":       {asYAML("a") + "---\ndata: *" + secret, "line 6: the object has an alias", "anchor"},
		"a wrong tag":             {"a: !!int " + secret, "line 1: the document that starts here is not valid YAML", "quotes"},
		"a template":              {asYAML("{{ " + secret + " }}"), "cannot be converted to JSON", "rendered"},
		"aliases past the limit":  {bomb, "more than 64 MiB", "aliases"},
		"a stray byte":            {"# \xe9\n---\n" + asYAML(secret+"\xe9"), "line 6: this line is not valid UTF-8", "UTF-8"},
		"a stray byte in an item": {listStart + asItem("a") + "- data: |\n    true\n    # \xe9\n", "line 7: this line is not valid UTF-8", "UTF-8"},
		"a stray byte in JSON":    {"\ufeff" + asJSON("a") + "\n" + asJSON(`\ud83d\ude00#`+"\xe9"), "line 2: this line is not valid UTF-8", "UTF-8"},
		"UTF-16 with no BOM":      {utf16(asYAML("a"), unicode.IgnoreBOM), "line 1: this line is not valid UTF-8", "UTF-8"},
		"the same with a comment": {utf16("# "+asJSON("a"), unicode.IgnoreBOM), "line 1: this line is not valid UTF-8", "UTF-8"},
		"joined UTF-8 and UTF-16": {asYAML("a") + utf16("---\n"+asYAML("b"), unicode.UseBOM), "line 5: this line is not valid UTF-8", "UTF-8"},
	} {
		parseBothWays(c.text, func(objects []*Object, err error) {
			if err == nil {
				t.Errorf("%s: got %d objects and no error", name, len(objects))
				return
			}
			failure := report.Classify(err, report.KindOther)
			if !strings.Contains(failure.Message, c.want) || !strings.Contains(failure.Remedy, c.remedy) || strings.Contains(failure.Message, secret) {
				t.Errorf("%s: got %q with %q", name, failure.Message, failure.Remedy)
			}
		})
	}
}
