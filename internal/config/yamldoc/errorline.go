package yamldoc

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// BracketRemedy is the advice for a list or a map that is not closed.
const BracketRemedy = "Check that every { and [ has its closing bracket, and that commas separate the items."

var syntaxErrorForm = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// splitSyntaxError returns the line number and the cause in an error of the YAML library. The line is 0 if there is none.
func splitSyntaxError(err error) (line int, cause string) {
	match := syntaxErrorForm.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	return line, match[2]
}

// IsBracketError reports whether the cause of a syntax error is a list or a map in brackets that does not end correctly.
func IsBracketError(cause string) bool {
	return strings.HasPrefix(cause, "did not find expected ',' or ")
}

func isBlockError(cause string) bool {
	return cause == "did not find expected key" || cause == "did not find expected '-' indicator"
}

// CountsLinesFromZero reports whether the YAML library counts lines from 0 for this cause of a syntax error.
// It does so for the errors of its parser, but not for those of its scanner.
func CountsLinesFromZero(cause string) bool {
	return IsBracketError(cause) || isBlockError(cause) || slices.Contains([]string{
		"did not find expected node content", "did not find expected <document start>", "found undefined tag handle",
		"found duplicate %TAG directive", "found duplicate %YAML directive", "found incompatible YAML document",
	}, cause)
}

// locateSyntaxError returns the line of a syntax error, counted from 1, and its cause.
func locateSyntaxError(err error, lines []string) (line int, cause string) {
	line, cause = splitSyntaxError(err)
	switch {
	case IsBracketError(cause):
		// The library reports the line of the opening bracket, unless that is the first line. An empty line in front
		// avoids that exception, and also corrects the count.
		if _, shifted := documentsOf("\n" + strings.Join(lines, "\n") + "\n"); shifted != nil {
			line, _ = splitSyntaxError(shifted)
		}
	case isBlockError(cause):
		// The library reports where the enclosing block starts, so find the first line with which the error appears.
		line = sort.Search(len(lines), func(count int) bool {
			_, partial := documentsOf(strings.Join(lines[:count], "\n") + "\n")
			return partial != nil && partial.Error() == err.Error()
		})
	case CountsLinesFromZero(cause):
		line++
	}
	return line, cause
}
