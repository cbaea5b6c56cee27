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

// removeCodeFence removes a Markdown code fence around the file. It blanks the fence lines, so that the other lines
// keep their numbers.
func (d *Doc) removeCodeFence(lines []string) {
	fence := regexp.MustCompile("^\\s*(```+|~~~+) ?[\\w-]*\\s*$")
	var nonBlank []int
	for i, line := range lines {
		if strings.TrimSpace(strings.Map(plainSpace, line)) != "" {
			nonBlank = append(nonBlank, i)
		}
	}
	if len(nonBlank) == 0 {
		return
	}
	// The user may have copied only one of the two fence lines.
	ends := slices.DeleteFunc([]int{nonBlank[0], nonBlank[len(nonBlank)-1]}, func(i int) bool { return !fence.MatchString(strings.Map(plainSpace, lines[i])) })
	if len(ends) > 0 {
		d.add(d.at(ends[0]+1, 1).Warnf(warning.RepairedInput, "Remove the code fence lines.", "a Markdown code fence around the file is ignored"))
	}
	for _, i := range ends {
		lines[i] = ""
	}
}

// fixPunctuation replaces typographic list dashes and full-width colons after keys. Blogs and East Asian keyboards
// produce them.
func (d *Doc) fixPunctuation(lines []string) {
	dash := regexp.MustCompile(`^( *)[‐‑–—−－] `)
	colon := regexp.MustCompile(`^( *(?:- +)?[\w０-９Ａ-Ｚａ-ｚ]+)： ?`)
	warned := false
	for i, line := range lines {
		if isASCII(line) {
			continue
		}
		fixed := colon.ReplaceAllString(dash.ReplaceAllString(line, "$1- "), "$1: ")
		if fixed != line && !warned {
			warned = true
			d.add(d.at(i+1, 1).Warnf(warning.RepairedInput, `Replace them with "-" and ":".`,
				"the file contains typographic dashes or full-width colons, starting here; they are read as ASCII characters"))
		}
		lines[i] = fixed
	}
}

// fullWidthToASCII converts full-width letters, digits and signs to ASCII, and reports whether it changed the node. It
// does not change text that also has other non-ASCII characters, such as a Japanese file name.
func fullWidthToASCII(node *yaml.Node) bool {
	if isASCII(node.Value) {
		return false
	}
	plain := strings.ReplaceAll(width.Fold.String(node.Value), "。", ".")
	if !isASCII(plain) {
		return false
	}
	node.Value = plain
	if node.Style == 0 {
		node.Tag = "" // It may now be a number.
	}
	return true
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
