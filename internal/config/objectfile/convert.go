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

// converter turns the pieces of one file into JSON. It reads them with the parsers that
// kubectl uses, so that a value such as `on` or `0644` means the same to both.
type converter struct {
	hasStrays bool
	// budget is what is left of maxExpanded.
	budget int
}

// toJSON returns the one value of a piece, with sorted keys and no white space.
func (c *converter) toJSON(p piece) ([]byte, error) {
	if err := c.checkStrays(p); err != nil {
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

func (c *converter) checkStrays(p piece) error {
	if !c.hasStrays {
		return nil
	}
	at, found := textfile.StrayInYAML(p.text)
	// JSON has no comments, and the YAML parser cannot read all JSON.
	if index := strings.Index(p.text, textfile.Replacement); p.isJSON && index >= 0 {
		return problem(p.from(index).line, textfile.Remedy, textfile.Problem)
	}
	if found {
		return problem(p.line+at.Line-1, textfile.Remedy, textfile.Problem)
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

// decodeYAML does not use sigs.k8s.io/yaml, which silently ignores whatever follows the first value.
func (c *converter) decodeYAML(text string) (any, error) {
	// A block of text on the last line gets its line end, whether or not the file has one.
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
		return nil, errMoreText
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return c.withTextKeys(value)
}

// withTextKeys gives every map in a YAML value the text keys that JSON needs.
func (c *converter) withTextKeys(value any) (any, error) {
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
			value[i], err = c.withTextKeys(value[i])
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
			converted[text], err = c.withTextKeys(entry)
			if err != nil {
				return nil, err
			}
		}
		return converted, nil
	}
	return value, nil
}

// keyText spells a key as kubectl does.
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
