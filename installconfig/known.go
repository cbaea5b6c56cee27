package installconfig

import (
	"slices"
	"strings"
	"unicode"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

// knownOrNewer returns the known name that matches written, ignoring case.
// Any other name is kept with a warning, because a later release may have added it.
func knownOrNewer[Name ~string](v yamldoc.Value, what, written string, known []Name) Name {
	if name, found := findFold(known, written); found {
		v.Repaired(written, string(name))
		return name
	}
	var names []string
	for _, name := range known {
		names = append(names, string(name))
	}
	remedy := "Check the spelling. The known values are: " + strings.Join(names, ", ") + "."
	if nearest, ok := yamldoc.Nearest(written, names); ok {
		remedy = "Did you mean " + nearest + "?"
	}
	warnUnknown(v, what, written, remedy)
	return Name(written)
}

func warnUnknown(v yamldoc.Value, what, written, remedy string) {
	v.Warnf(warning.UnknownValue, remedy, "%s is not a %s that upikit knows; it works only if your release supports it", yamldoc.Quote(written), what)
}

func findFold[Name ~string](known []Name, written string) (Name, bool) {
	i := slices.IndexFunc(known, func(name Name) bool { return strings.EqualFold(string(name), written) })
	if i < 0 {
		return "", false
	}
	return known[i], true
}

// splitList splits a list that was written as one value.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}
