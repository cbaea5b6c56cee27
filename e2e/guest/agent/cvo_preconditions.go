package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/go-semver/semver"
)

const overridesReason = "ClusterVersionOverridesSet"

// failedCheck is a precondition that an upgrade does not meet.
type failedCheck struct {
	name, reason, message string
	onlyWarns             bool
}

// checkPreconditions returns the checks that an upgrade to target fails, in the real operator's order.
func checkPreconditions(s status, upgradeable []condition, target string) []failedCheck {
	unknown := failedCheck{"ClusterVersionRecommendedUpdate", "UnknownUpdate",
		fmt.Sprintf("RetrievedUpdates=False (RemoteFailed), so the recommended status of updating from %s to %s is unknown.", s.Desired.Version, target), true}
	from, err := semver.NewVersion(s.Desired.Version)
	if err != nil {
		return []failedCheck{{"ClusterVersionRollback", "InvalidCurrentVersion", err.Error(), true}, unknown}
	}
	to, err := semver.NewVersion(target)
	if err != nil {
		return []failedCheck{{"ClusterVersionRollback", "InvalidDesiredVersion", err.Error(), false}, unknown}
	}
	return slices.Concat(checkRollback(*from, *to, s.History), checkDistance(*from, *to), checkUpgradeable(*from, *to, upgradeable), []failedCheck{unknown})
}

func sameMinor(a, b semver.Version) bool { return a.Major == b.Major && a.Minor == b.Minor }

// checkRollback allows going back only to the previous release, within one minor version.
func checkRollback(from, to semver.Version, history []update) []failedCheck {
	if !to.LessThan(from) {
		return nil
	}
	message := fmt.Sprintf("%s is less than the current target %s", to, from)
	switch {
	case len(history) < 2:
		message += ", and the cluster has no previous Semantic Version"
	case history[1].Version != to.String():
		message += fmt.Sprintf(", and the only supported rollback is to the cluster's previous version %s (%s)", history[1].Version, history[1].Image)
	case sameMinor(from, to):
		return nil
	default:
		message += " and matches the cluster's previous version, but rollbacks that change major or minor versions are not recommended"
	}
	return []failedCheck{{name: "ClusterVersionRollback", reason: "LowDesiredVersion", message: message}}
}

func checkDistance(from, to semver.Version) []failedCheck {
	check := failedCheck{name: "ClusterVersionGiantHop"}
	switch {
	case to.Major > from.Major:
		check.reason = "MajorVersionUpdate"
		check.message = fmt.Sprintf("%s has a larger major version than the current target %s (%d > %d)", to, from, to.Major, from.Major)
	case to.Minor > from.Minor+1:
		check.reason = "MultipleMinorVersionsUpdate"
		check.message = fmt.Sprintf("%s is more than one minor version beyond the current target %s (%d.%d > %d.(%d+1))", to, from, to.Major, to.Minor, from.Major, from.Minor)
	default:
		return nil
	}
	return []failedCheck{check}
}

// checkUpgradeable lets Upgradeable=False block a change of the minor version. Only overrides block other upgrades.
func checkUpgradeable(from, to semver.Version, conditions []condition) []failedCheck {
	minorHop := from.LessThan(to) && !sameMinor(from, to)
	for _, c := range conditions {
		if (minorHop && c.Type == "Upgradeable") || (!minorHop && c.Reason == overridesReason) {
			return []failedCheck{{name: "ClusterVersionUpgradeable", reason: c.Reason, message: c.Message}}
		}
	}
	return nil
}

// summarize reports whether the failed checks block the upgrade, and describes them.
func summarize(checks []failedCheck, force bool) (blocked bool, summary string) {
	var messages []string
	for _, check := range checks {
		messages = append(messages, fmt.Sprintf("Precondition %q failed because of %q: %s", check.name, check.reason, check.message))
		blocked = blocked || !check.onlyWarns
	}
	summary = strings.Join(messages, "\n* ")
	if len(messages) > 1 {
		summary = "Multiple precondition checks failed:\n* " + summary
	}
	if blocked && force {
		return false, "Forced through blocking failures: " + summary
	}
	return blocked, summary
}
