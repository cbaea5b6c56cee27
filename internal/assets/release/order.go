package release

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Compare returns a negative number if a is older than b, zero if they are the same, and a positive number otherwise.
// The rules of semantic versioning do not apply: they would rank scos.ec.1 above scos.1.
func Compare(a, b Release) int {
	return cmp.Or(slices.Compare(a.sortKey(), b.sortKey()), strings.Compare(a.Name, b.Name))
}

// sortKey returns the three numbers of the version, then the stage, and then the remaining numbers of the name.
func (r Release) sortKey() []int {
	var key []int
	for digits := range strings.FieldsFuncSeq(r.Name, func(c rune) bool { return c < '0' || c > '9' }) {
		number, _ := strconv.Atoi(digits) // For a number that is too large, Atoi returns the largest one that fits.
		key = append(key, number)
	}
	return slices.Insert(key, min(3, len(key)), r.stage())
}

// stage orders the releases of one version. Tags with a date come first, because OKD stopped using them before it
// numbered its releases. The engineering, feature and release candidates follow, and then the stable releases.
func (r Release) stage() int {
	markers := []string{"-0.okd", "ec.", "fc.", "rc."}
	for stage, marker := range markers {
		if strings.Contains(r.Name, marker) {
			return stage
		}
	}
	return len(markers)
}

// Series is a minor version of OKD, such as 4.21.
type Series struct{ Major, Minor int }

// ParseSeries parses a minor version, such as "4.21".
func ParseSeries(spec string) (Series, bool) {
	parts := regexp.MustCompile(`^([1-9]\d{0,2})\.(0|[1-9]\d{0,2})$`).FindStringSubmatch(normalise(spec))
	if parts == nil {
		return Series{}, false
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	return Series{Major: major, Minor: minor}, true
}

func (s Series) String() string { return strconv.Itoa(s.Major) + "." + strconv.Itoa(s.Minor) }

// Contains reports whether r is an OKD release of this version.
func (s Series) Contains(r Release) bool {
	return !r.IsOCP() && r.Major == s.Major && r.Minor == s.Minor
}
