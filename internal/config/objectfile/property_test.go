package objectfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/internal/config/yamldoc/yamltest"
)

func pick[T any](t *rapid.T, what string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, what)
}

// drawText generates a value from lines that look like the places where the parser splits a file.
func drawText(t *rapid.T) string {
	line := rapid.SampledFrom([]string{
		"---", "...", "--- a", "%YAML 1.1", "items:", "- a: b", "-", "# note", "", `"items": [`, "}{", "],", "'", `\`, "é😀", "yes",
		strings.Repeat("long words ", 400) + "end",
	})
	return strings.Join(rapid.SliceOfN(line, 1, 4).Draw(t, "lines"), "\n") + "." + pick(t, "end", "", "\n")
}

func drawObject(t *rapid.T) map[string]any {
	object := map[string]any{
		"apiVersion": "v1",
		"kind":       pick(t, "kind", "ConfigMap", "AccessList"),
		"metadata":   map[string]any{"name": rapid.StringMatching(`[a-z]{1,3}`).Draw(t, "name")},
	}
	key := pick(t, "key", "data", "items", "spec")
	object[key] = []any{drawText(t), map[string]any{"items": []any{rapid.Int().Draw(t, "number"), drawText(t)}}}
	return object
}

// drawValue returns an object or a list, and the JSON of the objects in it.
func drawValue(t *rapid.T) (value map[string]any, want string) {
	objects := rapid.SliceOfN(rapid.Custom(drawObject), 1, 4).Draw(t, "objects")
	for _, object := range objects {
		encoded, _ := json.Marshal(object)
		want += string(encoded)
	}
	if len(objects) == 1 && rapid.Bool().Draw(t, "alone") {
		return objects[0], want
	}
	return map[string]any{"apiVersion": "v1", "items": objects, "kind": "List", "metadata": map[string]any{"resourceVersion": ""}}, want
}

// write encodes the value in the same way as oc, yq or jq.
func write(t *rapid.T, value map[string]any) (text string, isJSON bool) {
	var data []byte
	var err error
	format := pick(t, "format", "oc", "yq", "json", "indented json")
	switch format {
	case "oc":
		data, err = yaml.Marshal(value)
	case "yq":
		var out bytes.Buffer
		encoder := yamlv3.NewEncoder(&out)
		encoder.SetIndent(2)
		err = encoder.Encode(value)
		data = out.Bytes()
	case "json":
		data, err = json.Marshal(value)
	default:
		data, err = json.MarshalIndent(value, "", pick(t, "indent", "    ", "\t"))
	}
	if err != nil {
		t.Fatal(err)
	}
	margin := pick(t, "margin", "", "", "  ")
	for line := range strings.Lines(string(data)) {
		text += margin + line
	}
	return text, strings.HasSuffix(format, "json")
}

func TestParseReturnsTheObjectsThatWereWritten(t *testing.T) {
	yamltest.Check(t, func(t *rapid.T) {
		text := pick(t, "start", "", "---\n", "# mine\n", "%YAML 1.1\n---\n")
		want := ""
		afterJSON := false
		for i := range rapid.IntRange(1, 4).Draw(t, "values") {
			value, objects := drawValue(t)
			written, isJSON := write(t, value)
			if isJSON && afterJSON {
				text += pick(t, "separator", "", "\n", " ", "\n---\n")
			} else if i > 0 {
				text = strings.TrimSuffix(text, "\n") + pick(t, "marker", "\n---\n", "\n--- # next\n", "\n...\n---\n", "\n...\n", "\n---\n# none\n---\n")
			}
			text += written
			want += objects
			afterJSON = isJSON
		}
		text = strings.TrimSuffix(text, "\n") + pick(t, "end", "", "\n", "\n---", "\n...\n")
		text = strings.ReplaceAll(text, "\n", pick(t, "line end", "\n", "\r\n", "\r"))
		saved, err := pick[encoding.Encoding](t, "encoding", unicode.UTF8, unicode.UTF8BOM,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		parseBothWays(saved, func(objects []*Object, err error) {
			if got := joined(objects); err != nil || got != want {
				t.Fatalf("%v\nfile:\n%s\ngot  %s\nwant %s", err, text, got, want)
			}
		})
	})
}

// Without this test, a list could be parsed as a whole and use far more memory, and no other test would notice.
func TestEveryWrittenListIsSplit(t *testing.T) {
	yamltest.Check(t, func(t *rapid.T) {
		value, want := drawValue(t)
		text, isJSON := write(t, value)
		r := reader{converter: converter{budget: maxExpanded}}
		done, err := r.readItemByItem(fragment{text: text, line: 1, isJSON: isJSON})
		if err != nil || done != (value["kind"] == "List") || (done && joined(r.objects) != want) {
			t.Fatalf("done is %t, %v:\n%s", done, err, text)
		}
	})
}

func TestSplittingNeverChangesWhatADamagedFileMeans(t *testing.T) {
	yamltest.Check(t, func(t *rapid.T) {
		value, _ := drawValue(t)
		text, _ := write(t, value)
		damaged := yamltest.Damage(t, text, "items:", "- a", `"`, "'", "[", "}", "&a b", "*a", "|", "# note", "---", "\xe9")
		split, err := parse(damaged, 0)
		if err != nil {
			if failure := err.Error(); !strings.HasPrefix(failure, "line ") {
				t.Fatalf("the error has no line: %s", failure)
			}
			return
		}
		whole, err := Parse(damaged)
		if err != nil || joined(whole) != joined(split) {
			t.Fatalf("%v\nfile:\n%s\nwhole %s\nsplit %s", err, damaged, joined(whole), joined(split))
		}
	})
}
