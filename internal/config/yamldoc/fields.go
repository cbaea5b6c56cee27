package yamldoc

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Entry is one key of a map with its value.
type Entry struct {
	Key   string
	Value Value
}

// Fields is a map whose keys were matched, in any letter case, against those that are known.
type Fields struct {
	parent Value
	known  []string
	values map[string]Value
	// Unknown holds the other entries.
	Unknown []Entry
}

// Fields reads a map. An absent value is an empty map.
func (v Value) Fields(known ...string) Fields {
	f := Fields{parent: v, known: known, values: map[string]Value{}}
	for pair := range slices.Chunk(v.pairs(), 2) {
		written := strings.TrimSpace(pair[0].Value)
		i := slices.IndexFunc(known, func(key string) bool { return strings.EqualFold(key, written) })
		if i < 0 {
			f.Unknown = append(f.Unknown, Entry{written, v.child(join(v.place.Field, written), pair[1], pair[0])})
			continue
		}
		// A scalar is pointed at itself; a map or list, which starts on a later line, at its key.
		at := pair[0]
		if pair[1].Kind == yaml.ScalarNode && pair[1].Value != "" {
			at = pair[1]
		}
		value := v.child(join(v.place.Field, known[i]), pair[1], at)
		if first, repeated := f.values[known[i]]; repeated {
			value.Errorf(keepOne, repeatedKey, first.place.Line)
			continue
		}
		f.values[known[i]] = value
	}
	return f
}

// Entries reads a map whose keys are the writer's own. Keys come back in lower case.
func (v Value) Entries() []Entry {
	var entries []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.pairs(), 2) {
		key := strings.ToLower(strings.TrimSpace(pair[0].Value))
		value := v.child(join(v.place.Field, key), pair[1], pair[0])
		if first, repeated := lines[key]; repeated {
			value.Errorf(keepOne, repeatedKey, first)
			continue
		}
		lines[key] = value.place.Line
		entries = append(entries, Entry{key, value})
	}
	return entries
}

func (v Value) pairs() []*yaml.Node {
	if v.IsMap() {
		return v.node.Content
	}
	if v.Present() && !v.RefusePlaceholder() {
		v.Errorf("Write one `key: value` a line, indented alike, with a space after each colon.", "expected keys with values")
	}
	return nil
}

// Get gives the value of a known key, which may be absent.
func (f Fields) Get(key string) Value {
	if value, ok := f.values[key]; ok {
		return value
	}
	place := f.parent.place
	place.Field = join(place.Field, key)
	return Value{doc: f.parent.doc, place: place}
}

// Data gives the entries that hold something as plain data, with known keys in their proper case.
func (f Fields) Data() map[string]any {
	data := map[string]any{}
	for key, value := range f.values {
		// A list of only blank items counts as absent, as Items has it.
		onlyBlanks := value.Empty() && value.Present() && len(value.node.Content) > 0
		if value.Present() && !onlyBlanks {
			data[key] = value.Data()
		}
	}
	for _, entry := range f.Unknown {
		data[entry.Key] = entry.Value.Data()
	}
	return data
}

// Advice is the cure for an unknown key.
func (f Fields) Advice(key string) string {
	if nearest, ok := Nearest(key, f.known); ok {
		return "Did you mean " + nearest + "?"
	}
	return "Check its spelling and indentation. The keys here are " + strings.Join(f.known, ", ") + "."
}
