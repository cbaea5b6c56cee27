package labconfig

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

// acceptedWarnings reads acceptWarnings. An unknown id only gives a warning, because a newer upikit may know it.
func acceptedWarnings(list yamldoc.Value) warning.Accepted {
	var known []string
	for _, id := range warning.All() {
		known = append(known, string(id))
	}
	var accepted warning.Accepted
	for _, item := range list.Items() {
		text, _ := item.Text()
		for _, id := range strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " "))) {
			switch {
			case !slices.Contains(known, id):
				item.Warnf(warning.UnknownValue, unknownIDRemedy(id, known), "no warning has the id %s", yamldoc.Quote(id))
			case !slices.Contains(accepted, warning.ID(id)):
				accepted = append(accepted, warning.ID(id))
			}
		}
	}
	return accepted
}

func unknownIDRemedy(id string, known []string) string {
	if nearest, ok := yamldoc.Nearest(id, known); ok {
		return "Did you mean " + nearest + "?"
	}
	return "Use the id that the warning shows in square brackets, such as undersized."
}
