package objectfile

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"
	kubejson "sigs.k8s.io/json"

	"github.com/upikit/upikit/internal/text/textfile"
)

// converter turns the fragments of one file into JSON. It reads them with the parsers that
// kubectl uses, so that a value such as `on` or `0644` means the same to both.
type converter struct {
	hasInvalidBytes bool
	// budget is the number of bytes that remain before maxExpanded is reached.
	budget int
}

// toJSON returns the single value in a fragment, with sorted keys and no white space.
func (c *converter) toJSON(p fragment) ([]byte, error) {
	if err := c.checkEncoding(p); err != nil {
		return nil, err
	}
	decode := c.decodeYAML
	if p.isJSON {
		decode = decodeJSON
	}
	value, err := decode(p.text)
	if err != nil {
		return nil, c.explain(p, err)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, c.explain(p, errNotJSONData)
	}
	return encoded, nil
}

func (c *converter) checkEncoding(p fragment) error {
	if !c.hasInvalidBytes {
		return nil
	}
	at, found := textfile.StrayInYAML(p.text)
	// JSON has no comments, and the YAML parser cannot read all JSON.
	if index := strings.Index(p.text, textfile.Replacement); p.isJSON && index >= 0 {
		return errorAtLine(p.from(index).line, textfile.Remedy, textfile.Problem)
	}
	if found {
		return errorAtLine(p.line+at.Line-1, textfile.Remedy, textfile.Problem)
	}
	return nil
}

func decodeJSON(text string) (any, error) {
	var value any
	repeated, err := kubejson.UnmarshalStrict([]byte(text), &value, kubejson.DisallowDuplicateFields)
	if len(repeated) > 0 {
		return nil, errRepeatedKey
	}
	return value, err
}

// decodeYAML decodes a single YAML value. It does not use sigs.k8s.io/yaml, which silently ignores whatever follows the
// first value.
func (c *converter) decodeYAML(text string) (any, error) {
	// A block scalar on the last line always ends with a newline, even if the file does not.
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.SetStrict(true)
	var value any
	if err := decoder.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	err := decoder.Decode(new(any))
	if err == nil {
		return nil, errTrailingText
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return c.withStringKeys(value)
}

// withStringKeys converts the keys of every map in a YAML value to strings, as JSON requires.
func (c *converter) withStringKeys(value any) (any, error) {
	if c.budget < 0 {
		return nil, errTooLarge
	}
	var err error
	switch value := value.(type) {
	case string:
		c.budget -= len(value)
	case []any:
		c.budget -= len(value)
		for i := range value {
			value[i], err = c.withStringKeys(value[i])
			if err != nil {
				return nil, err
			}
		}
	case map[any]any:
		converted := make(map[string]any, len(value))
		for key, entry := range value {
			text, ok := keyText(key)
			if !ok {
				return nil, errNotJSONData
			}
			if _, repeated := converted[text]; repeated {
				return nil, errRepeatedKey
			}
			c.budget -= len(text) + 1
			converted[text], err = c.withStringKeys(entry)
			if err != nil {
				return nil, err
			}
		}
		return converted, nil
	}
	return value, nil
}

// keyText converts a key to a string in the same way as kubectl.
func keyText(key any) (string, bool) {
	switch key := key.(type) {
	case string:
		return key, true
	case int:
		return strconv.Itoa(key), true
	case bool:
		return strconv.FormatBool(key), true
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), true
	}
	return "", false
}
