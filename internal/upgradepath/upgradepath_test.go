package upgradepath

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/assets/release"
)

// parse reads releases in which "4.20/3" is short for 4.20.0-okd-scos.3.
func parse(t *testing.T, names string) []release.Release {
	t.Helper()
	var releases []release.Release
	for name := range strings.FieldsSeq(names) {
		parsed, err := release.Parse(strings.Replace(name, "/", ".0-okd-scos.", 1))
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, parsed)
	}
	return releases
}

const (
	fedora = "4.15.0-0.okd-2024-03-10-010116"
	site   = "4.14.0-0.okd-2024-01-26-175629 " + fedora + " 4.16/1 4.18/9 4.19/9 4.19/10 4.20/0 4.20/2 4.21/10 4.21/11 4.22/0 4.22/3 4.22/4 4.22/6 5.0/0 5.0/1"
)

func TestFind(t *testing.T) {
	for _, c := range []struct{ fromAndGoal, path, problem string }{
		{"4.19/9 4.19/9", "", ""},
		{"4.19/9 4.19/10", "4.19/10", ""},
		{"4.19/9 4.20/0", "4.20/0", ""},
		{"4.18/9 4.21/10", "4.19/10 4.20/2 4.21/10", ""},
		{"4.20/0 4.22/0", "4.21/10 4.22/0", ""},
		{"4.21/11 5.0/0", "4.22/3 5.0/0", ""},
		{"4.22/4 5.0/0", "5.0/0", ""},
		{"4.19/9 4.21/ec.1", "4.20/2 4.21/ec.1", ""},
		{"ocp:4.19.3 ocp:4.20.1", "ocp:4.20.1", ""},
		{"4.21/11 4.22/0", "", "issues/2334"},
		{"4.22/3 4.22/5", "", "known defect"},
		{"5.0/0 5.0/1", "", "signature"},
		{"4.19/10 4.19/9", "", "cannot go back"},
		{"5.0/0 4.22/3", "", "cannot go back"},
		{"4.14.0-0.okd-2024-01-26-175629 4.18/9", "", "needs manual steps"},
		{"4.16/1 4.19/9", "", "cannot skip a minor version"},
		{"4.21/ec.1 4.21/10", "", "older than its preview"},
		{fedora + " 4.15/1", "", "Fedora CoreOS"},
		{"4.19/9 ocp:4.20.1", "", "the other is OCP"},
	} {
		ends := parse(t, c.fromAndGoal)
		path, err := Find(ends[0], ends[1], parse(t, site))
		if !slices.Equal(path, parse(t, c.path)) || (err == nil) != (c.problem == "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%s: got %v, %v; want %q, %q", c.fromAndGoal, path, err, c.path, c.problem)
		}
	}
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ from, site, want, problem string }{
		{"4.19/9", site, "4.20/2", ""},
		{"4.21/11", site, "4.22/3", ""},
		{"4.22/3", site, "5.0/0", ""},
		{"4.20/0", "4.20/0 4.20/1 4.22/0", "4.20/1", ""},
		{"4.22/3", "4.22/3 4.22/4", "", ""},
		{"5.0/2", site, "", ""},
		{fedora, site, "", "needs manual steps"},
	} {
		next, found, err := Next(parse(t, c.from)[0], parse(t, c.site))
		if found != (c.want != "") || (found && next != parse(t, c.want)[0]) || (err == nil) != (c.problem == "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%s: got %v, %t, %v; want %q, %q", c.from, next, found, err, c.want, c.problem)
		}
	}
}

func TestEveryPathConsistsOfGoodHopsAndEveryFailureHasAReason(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all := parse(t, site)
	for range 200 {
		stable := slices.DeleteFunc(slices.Clone(all), func(release.Release) bool { return random.IntN(4) == 0 })
		at := all[random.IntN(len(all))]
		goal := all[random.IntN(len(all))]
		path, err := Find(at, goal, stable)
		for _, next := range path {
			if problem := checkHop(at, next); problem != nil {
				t.Fatalf("%v: %v", path, problem)
			}
			at = next
		}
		if (at == goal) != (err == nil) {
			t.Fatalf("the path %v to %v came with the error %v", path, goal, err)
		}
	}
}
