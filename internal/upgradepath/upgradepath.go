// Package upgradepath chooses the releases through which a cluster is upgraded. It does no I/O.
package upgradepath

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/badrelease"
	"github.com/upikit/upikit/report"
)

// lastMinorOf4 is the minor version that 5.0 follows.
const lastMinorOf4 = 22

// Next returns the newest of the stable releases that one hop reaches. It returns false if there is no newer release, and
// an error if there is one that cannot be reached.
func Next(from release.Release, stable []release.Release) (next release.Release, found bool, err error) {
	for _, candidate := range newerThan(from, stable) {
		problem := checkHop(from, candidate)
		_, defective := badrelease.Lookup(candidate.Name)
		switch {
		case problem == nil:
			return candidate, true, nil
		case !defective:
			// The last problem is that of the nearest release, which says the most.
			err = problem
		}
	}
	return release.Release{}, false, err
}

// Find returns the releases to upgrade to, in order. The last one is goal, and the others are among stable. The path is
// empty if the cluster is already there.
func Find(from, goal release.Release, stable []release.Release) ([]release.Release, error) {
	if from.Name == goal.Name {
		return nil, nil
	}
	if err := CheckGoal(from, goal); err != nil {
		return nil, err
	}
	between := slices.DeleteFunc(newerThan(from, stable), func(r release.Release) bool { return release.Compare(r, goal) >= 0 })
	// This is a breadth-first search, so the path has as few hops as possible. Among those, it prefers newer releases.
	paths := [][]release.Release{{from}}
	furthest := from
	for len(paths) > 0 {
		path := paths[0]
		paths = paths[1:]
		last := path[len(path)-1]
		if checkHop(last, goal) == nil {
			return append(path[1:], goal), nil
		}
		if release.Compare(last, furthest) > 0 {
			furthest = last
		}
		var unreached []release.Release
		for _, candidate := range between {
			if checkHop(last, candidate) == nil {
				paths = append(paths, append(slices.Clone(path), candidate))
			} else {
				unreached = append(unreached, candidate)
			}
		}
		between = unreached
	}
	nearest := goal
	if further := newerThan(furthest, between); len(further) > 0 && !withinOneMinor(furthest, goal) {
		nearest = further[len(further)-1]
	}
	return nil, checkHop(furthest, nearest)
}

// CheckGoal returns an error if no path can lead to goal, whatever other releases exist.
func CheckGoal(from, goal release.Release) error {
	switch defect, bad := badrelease.Lookup(goal.Name); {
	case from.IsOCP() != goal.IsOCP():
		return report.Errorf(report.KindUsage, "cannot upgrade from %s to %s, because one is OKD and the other is OCP", from.Name, goal.Name).
			WithRemedy("%s", reinstallRemedy(goal))
	case release.Compare(goal, from) < 0:
		return report.Errorf(report.KindUsage, "cannot go back from %s to %s: a cluster can only be upgraded to a newer release", from.Name, goal.Name).
			WithRemedy("Run `upikit snapshot list` to find a snapshot of that release. %s", reinstallRemedy(goal))
	case bad:
		return report.Errorf(report.KindUsage, "release %s has a known defect: %s (source: %s)", goal.Name, defect.Reason, defect.Source).
			WithRemedy("Run `upikit upgrade --to %s`, or choose a later release.", defect.Fixed)
	}
	return nil
}

// checkHop returns an error unless a single upgrade can take a cluster from one release to the other.
func checkHop(from, to release.Release) error {
	if err := CheckGoal(from, to); err != nil {
		return err
	}
	refuse := func(reason string) error {
		return report.Errorf(report.KindUsage, "cannot upgrade from %s to %s: %s", from.Name, to.Name, reason).
			WithRemedy("Run `upikit releases` to choose another release. %s", reinstallRemedy(to))
	}
	sameMinor := from.Major == to.Major && from.Minor == to.Minor
	switch known, bad := badrelease.LookupUpgrade(from.Name, to.Name); {
	case bad:
		return refuse(known.Reason + " (source: " + known.Source + ")")
	case !withinOneMinor(from, to):
		return refuse("an upgrade cannot skip a minor version, and upikit found no usable stable release in between")
	case strings.Contains(from.Name, "scos") != strings.Contains(to.Name, "scos"):
		return refuse("one uses Fedora CoreOS, and the other uses CentOS Stream CoreOS")
	case !from.IsOCP() && sameMinor && from.IsPreview() && !to.IsPreview():
		// In semantic versioning, which the cluster uses, scos.ec.1 comes after scos.9.
		return refuse("the cluster treats the stable release as older than its preview, and refuses to go back")
	}
	return nil
}

func withinOneMinor(from, to release.Release) bool {
	if from.Major == to.Major {
		return to.Minor <= from.Minor+1
	}
	return from.Major == 4 && from.Minor >= lastMinorOf4 && to.Major == 5 && to.Minor == 0
}

// newerThan returns the releases that are newer than from, the newest first.
func newerThan(from release.Release, releases []release.Release) []release.Release {
	newer := slices.DeleteFunc(slices.Clone(releases), func(r release.Release) bool { return release.Compare(r, from) <= 0 })
	slices.SortFunc(newer, func(a, b release.Release) int { return release.Compare(b, a) })
	return newer
}

func reinstallRemedy(to release.Release) string {
	return "To delete the cluster and all data on its nodes and install " + to.Name + ", run `upikit rebuild --release " + to.Name + "`."
}
