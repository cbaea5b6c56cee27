package yamldoc

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/width"

	"github.com/upikit/upikit/internal/warning"
)

// unfence blanks the lines of a Markdown code fence round the file, so that the others keep their numbers.
func (d *Doc) unfence(lines []string) {
	fence := regexp.MustCompile("^\\s*(```+|~~~+) ?[\\w-]*\\s*$")
	var filled []int
	for i, line := range lines {
		if strings.TrimSpace(strings.Map(plainSpace, line)) != "" {
			filled = append(filled, i)
		}
	}
	if len(filled) == 0 {
		return
	}
	// A hasty selection takes only one of the two.
	ends := slices.DeleteFunc([]int{filled[0], filled[len(filled)-1]}, func(i int) bool { return !fence.MatchString(strings.Map(plainSpace, lines[i])) })
	if len(ends) > 0 {
		d.add(d.at(ends[0]+1, 1).Warnf(warning.RepairedInput, "Remove its lines.", "a Markdown code fence round the file is ignored"))
	}
	for _, i := range ends {
		lines[i] = ""
	}
}

// retype mends the dash of a list item and the colon after a key, as blogs and East Asian keyboards write them.
func (d *Doc) retype(lines []string) {
	dash := regexp.MustCompile(`^( *)[‐‑–—−－] `)
	colon := regexp.MustCompile(`^( *(?:- +)?[\w０-９Ａ-Ｚａ-ｚ]+)： ?`)
	warned := false
	for i, line := range lines {
		if isASCII(line) {
			continue
		}
		mended := colon.ReplaceAllString(dash.ReplaceAllString(line, "$1- "), "$1: ")
		if mended != line && !warned {
			warned = true
			d.add(d.at(i+1, 1).Warnf(warning.RepairedInput, "Retype them as - and :.", "typographic dashes or full-width colons, first seen here, are read as plain ones"))
		}
		lines[i] = mended
	}
}

// narrow reads full-width letters, digits and signs as plain ones, and says whether it did.
// It leaves text that has other letters too, such as a Japanese file name.
func narrow(node *yaml.Node) bool {
	if isASCII(node.Value) {
		return false
	}
	plain := strings.ReplaceAll(width.Fold.String(node.Value), "。", ".")
	if !isASCII(plain) {
		return false
	}
	if node.Value = plain; node.Style == 0 {
		node.Tag = "" // It may now be a number.
	}
	return true
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
